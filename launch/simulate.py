"""The slides' simulation.

python -m launch.simulate --config=configs/simulation.py --workdir=runs/simulation
"""

from launch.common import launch

if __name__ == "__main__":
    launch("simulation")
