"""Real processes, in network namespaces of their own that lead nowhere else."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import jaxmotif
from jaxmotif.system import hosts
from tests.test_scale import padded_files

ROOT = Path(__file__).parent.parent
SWEEP = ["launch.bias", "--config=configs/bias_table1.py", "--config.seeds=60"]


@pytest.fixture
def start():
    """Starts `python -m ARGUMENTS` as one of two processes, by flags or as Slurm would."""
    isolate = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*isolate, "ip link set lo up && echo up && cat"], **pipes) as network:
        if not network.stdout.readline():
            pytest.skip("needs network namespaces")
        started = []

        def process(number, *arguments, slurm=False, devices=2):
            environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
            flags = ["--coordinator=127.0.0.1:7811", "--num_processes=2", f"--process_id={number}"]
            if slurm:
                names = "JOB_ID", "STEP_NODELIST", "NTASKS", "PROCID", "LOCALID"
                values = ["7", "localhost", "2", str(number), str(number)]
                flags = ["--coordinator=slurm"]
                environment |= {f"SLURM_{n}": v for n, v in zip(names, values, strict=True)}
            enter = ["nsenter", f"--target={network.pid}", "--user", "--net"]
            command = [*enter, "--preserve-credentials", sys.executable, "-m", *arguments, *flags]
            settings = {"cwd": ROOT, "env": environment, "stderr": subprocess.PIPE, "text": True}
            started.append(subprocess.Popen(command, **settings))
            return started[-1]

        yield process
        for each in started:
            each.kill()
            each.wait()
            each.stderr.close()


def finish(*processes):
    messages = [process.communicate(timeout=200)[1] for process in processes]
    return [process.returncode for process in processes], messages


@pytest.fixture
def fit(tmp_path):
    files, labels = padded_files(0)
    rows = [f"{label},{data.hex()}\n" for data, label in zip(files, labels, strict=True)]
    (tmp_path / "data.csv").write_text("label,hex\n" + "".join(rows))
    return ["fit", f"{tmp_path}/data.csv", "--memory=500kB", "--report=false", "--stages=patterns"]


def test_two_hosts_fit_the_model_of_one(start, fit, command, tmp_path):
    flags = [*fit, f"--index={tmp_path}/index"]
    both = [start(n, "jaxmotif", *flags, f"--out={tmp_path}/{n}", devices=2 + n) for n in (0, 1)]
    assert command(*fit, f"--out={tmp_path}/alone")[0] == 0
    codes, messages = finish(*both)
    assert codes == [0, 0], messages
    assert jaxmotif.load(tmp_path / "0") == jaxmotif.load(tmp_path / "alone")
    sizes = [path.stat().st_size for path in (tmp_path / "index").glob("index-?-of-2.bin")]
    assert len(sizes) == 2 and min(sizes) > max(sizes) / 2 and not (tmp_path / "1").exists()


def test_hosts_that_disagree_both_say_so(start, fit, tmp_path):
    both = [start(n, "jaxmotif", *fit, f"--out={tmp_path}/run", f"-m{n + 1}") for n in (0, 1)]
    codes, messages = finish(*both)
    assert codes == [1, 1] and all("differs from host 0's" in text for text in messages)
    assert "Traceback" not in "".join(messages)


def test_a_sweep_ends_when_a_host_dies_and_resumes_under_slurm(start, tmp_path):
    path, flag = tmp_path / "shared/runs.csv", f"--workdir={tmp_path}/shared"
    for victim, size in [(1, 1000), (0, 2000)]:
        both = [start(number, *SWEEP, flag, devices=1) for number in (0, 1)]
        while both[0].poll() is None and not (path.exists() and path.stat().st_size > size):
            time.sleep(0.005)
        both[victim].kill()
        assert all(finish(*both)[0]) and path.stat().st_size > size
        os.truncate(path, size)  # A victim that was ahead may have left no work for the next round.
    codes, messages = finish(*(start(n, *SWEEP, flag, slurm=True, devices=1 + n) for n in (0, 1)))
    assert codes == [0, 0], messages
    jaxmotif.bias_sweep(tmp_path / "alone", seeds=60)
    assert path.read_bytes() == (tmp_path / "alone/runs.csv").read_bytes()
    assert (path.parent / "table1.md").exists()


# Two machines as Debian sets them up, with a link of 100 Mbit/s between them.
TWO_MACHINES = """
mount -t tmpfs none /run
for n in 0 1; do ip netns add n$n; ip -n n$n link set lo up; done
ip link add v0 netns n0 type veth peer name v1 netns n1
echo "127.0.1.1 node0" > hosts0; echo "10.77.0.1 node0" > hosts1
for n in 0 1; do
  ip -n n$n address add 10.77.0.$((n + 1))/24 dev v$n; ip -n n$n link set v$n up
  ip netns exec n$n tc qdisc add dev v$n root tbf rate 100mbit burst 64kb latency 50ms
done
echo ready
for n in 0 1; do
  ip netns exec n$n sh -ec "mount --bind hosts$n /etc/hosts; $0 exchange.py $n" &
done
wait
ip netns exec n0 cat /sys/class/net/v0/statistics/tx_bytes
"""
EXCHANGE = """
import os, sys, time, numpy, jaxmotif
with jaxmotif.connect("node0:7811", 2, int(sys.argv[1])) as hosts:
    assert hosts.announce(numpy.arange(1_500_000)).sum() == 1_499_999 * 750_000
    if hosts.leads:
        other = hosts.receive(1)
        while os.path.exists(f"/proc/{other}"):  # A follower needn't wait for its leader.
            time.sleep(0.01)
        print("alone")
    else:
        hosts.send(0, os.getpid())
"""


def test_a_large_message_crosses_a_slow_link_once(tmp_path):
    if not all(map(shutil.which, ["unshare", "ip", "tc"])):
        pytest.skip("needs unshare, ip and tc")
    (tmp_path / "exchange.py").write_text(EXCHANGE)
    isolate = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
    settings = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 100}
    done = subprocess.run([*isolate, TWO_MACHINES, sys.executable], **settings)
    if "ready" not in done.stdout:
        pytest.skip("needs network namespaces")
    assert done.stdout.split()[1:2] == ["alone"], done.stderr
    assert 12e6 < int(done.stdout.split()[2]) < 14e6


def test_slurms_first_node_leads(monkeypatch):
    given = {"STEP_NODELIST": "gpu[03-06,09],big1", "NTASKS": "6", "PROCID": "4", "JOB_ID": "5"}
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert hosts._place("slurm", None, None) == ("gpu03", 61445, 6, 4)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--num_processes=2"], "give all of"),
        (["--coordinator=a:1", "--num_processes=2", "--process_id=2"], "below --num_processes"),
        (["--coordinator=a", "--num_processes=2", "--process_id=1"], "HOST:PORT"),
        (["--coordinator=slurm"], "needs srun"),
    ],
)
def test_mistakes_in_the_flags(command, flags, message):
    code, _, error = command("fit", "data", "--out=run", *flags)
    assert code == 1 and message in error
