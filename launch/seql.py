"""SEQL on your own data, over penalties, losses and resamples.

python -m launch.seql --config=configs/seql.py --config.data=table.csv --workdir=runs/seql
"""

from launch.common import launch

if __name__ == "__main__":
    launch("seql")
