"""Does training keep the architectural bias?

python -m launch.train --config=configs/trained.py --workdir=runs/trained
"""

from launch.common import launch

if __name__ == "__main__":
    launch("trained")
