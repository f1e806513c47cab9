"""SEQL and the networks on one problem.

python -m launch.compare --config=configs/comparison.py --workdir=runs/comparison
"""

from launch.common import launch

if __name__ == "__main__":
    launch("comparison")
