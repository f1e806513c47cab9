"""Real data sets.

python -m launch.applications --config=configs/applications.py --workdir=DIR --config.data=DATA
"""

from launch.common import launch

if __name__ == "__main__":
    launch("applications")
