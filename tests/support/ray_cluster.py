"""A Ray cluster of one node on loopback: `python -m tests.support.ray_cluster FOLDER`.

It prints its address, and ends when its input closes. `opener` is for its workers.
"""

import os
import sys
import threading
from pathlib import Path

from tests.support.scripted import Script
from tests.support.sums import knows

ENVIRONMENT = {
    # Otherwise Ray finds its own address by pointing a socket at a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
}
HELD_AFTER = 12


def opener(plan, progress, log):
    """The first try at "victim" stops part-way, and writes its process id to the worker's home."""
    home = Path(os.environ["LVWB_HOME"])
    if plan.model == "victim" and not (home / "pid").exists():
        script = Script(knows(range(10)), hold_after=HELD_AFTER)

        def tell():
            script.holding.wait()
            (home / "pid.partial").write_text(str(os.getpid()))
            (home / "pid.partial").rename(home / "pid")

        threading.Thread(target=tell, daemon=True).start()
        return script(plan, progress, log)
    return Script(knows(range(10 if plan.model == "victim" else 30)))(plan, progress, log)


def serve(folder):
    assert os.environ.items() >= ENVIRONMENT.items()
    import ray
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, this process asks the clouds' metadata
    # addresses where it is. Tasks do not need it.
    assert Node.start_api_server
    Node.start_api_server = lambda *_, **__: None
    context = ray.init(
        "local",
        num_cpus=1,
        num_gpus=0,
        resources={"TPU": 0},
        object_store_memory=80_000_000,
        include_dashboard=False,
        log_to_driver=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )
    print(context.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()


if __name__ == "__main__":
    serve(sys.argv[1])
