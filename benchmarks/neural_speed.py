"""How soon our neural models reach the best validation HR@20 that a peer reaches in its allotted time.

    python -m benchmarks.neural_speed nowplaying_train.tsv.gz --minutes 15 --threads 2

Needs the packages in `peers/requirements.txt`. Exits 1 unless we come within .002 of it in a fifth of the
peer's time.
"""

import argparse
import json
import os
import subprocess
import sys

PEERS = {"gru4rec": "cornac", "narm": "recbole", "sasrec": "cornac"}
BATCH_SIZES = (128, 512, 2048)
TRIAL_SHARE = 1 / 30
OUR_CHECKS, TOLERANCE = 450, 0.002


def curve(arguments: argparse.Namespace, runner: str, model: str, **options: float) -> list[dict[str, float]]:
    """Train in a process of its own, and return the seconds and HR@20 at each check."""
    flags = {"threads": arguments.threads, "clock": arguments.clock, **options}
    command = [sys.executable, "-m", f"benchmarks.peers.{runner}_runner", arguments.data, model]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(arguments.threads))
    output = subprocess.run(command, env=os.environ | threads, stdout=subprocess.PIPE, text=True, check=True)
    points = [json.loads(line) for line in output.stdout.splitlines()]
    print(runner, model, options, points, file=sys.stderr, flush=True)
    return points


def peers_best(arguments: argparse.Namespace, model: str) -> dict[str, float]:
    """The peer's best check, at the batch size that did best in a short trial."""
    peer, seconds = PEERS[model], arguments.minutes * 60

    def trial(size: int) -> float:
        return curve(arguments, peer, model, seconds=seconds * TRIAL_SHARE, checks=1, batch_size=size)[0][
            "hr"
        ]

    size = max(BATCH_SIZES, key=trial)
    points = curve(arguments, peer, model, seconds=seconds, batch_size=size)
    return max(points, key=lambda point: point["hr"]) | {"batch_size": size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="a session-rec file, whose last sessions become the validation split")
    parser.add_argument("--models", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="cpu suits a busy machine")
    arguments = parser.parse_args()

    bests = {model: peers_best(arguments, model) for model in arguments.models}
    print("model    peer     batch  best HR@20  peer (s)  ours (s)  ratio")
    ratios = []
    for model, best in bests.items():
        limit, goal = arguments.minutes * 60, best["hr"] - TOLERANCE
        last = curve(arguments, "recloop", model, seconds=limit, checks=OUR_CHECKS, goal=goal)[-1]
        seconds = last["seconds"] if last["hr"] >= goal else float("inf")
        ratios.append(seconds / best["seconds"])
        print(
            f"{model:8} {PEERS[model]:8} {best['batch_size']:5} {best['hr']:11.4f}"
            f" {best['seconds']:9.0f} {seconds:9.0f} {ratios[-1]:6.3f}",
            flush=True,
        )
    sys.exit(max(ratios) > 0.2)


if __name__ == "__main__":
    main()
