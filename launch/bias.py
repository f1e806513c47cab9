"""The architectural-bias study.

python -m launch.bias --config=configs/bias_table1.py --workdir=runs/table1 [--config.seeds=100]
"""

from launch.common import launch

if __name__ == "__main__":
    launch("bias", "bias_sweep")
