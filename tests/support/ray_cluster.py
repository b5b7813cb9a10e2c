"""A Ray cluster of two nodes on loopback: `python -m tests.support.ray_cluster FOLDER HOMES`.

Each node has its own home in HOMES. It prints its address, and ends when its input closes.
`opener` is for its workers.
"""

import os
import sys
import threading
import time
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
    """The first try at "victim" stops part-way, and writes its process id to the worker's home.

    "sound" keeps the other node busy until the second try has begun.
    """
    home = Path(os.environ["LVWB_HOME"])
    retried = home.parent / "retried"
    if plan.model == "sound":
        (home / "busy").touch()
        while not retried.exists():
            time.sleep(0.05)
    if plan.model == "victim" and not (home / "pid").exists():
        script = Script(knows(range(10)), hold_after=HELD_AFTER)

        def tell():
            script.holding.wait()
            (home / "pid.partial").write_text(str(os.getpid()))
            (home / "pid.partial").rename(home / "pid")

        threading.Thread(target=tell, daemon=True).start()
        return script(plan, progress, log)
    if plan.model == "victim":
        retried.touch()
    return Script(knows(range(10 if plan.model == "victim" else 30)))(plan, progress, log)


def serve(folder, homes):
    assert os.environ.items() >= ENVIRONMENT.items()
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # Even with the dashboard and usage statistics off, this process asks the clouds' metadata
    # addresses where it is. Tasks do not need it.
    assert Node.start_api_server
    Node.start_api_server = lambda *_, **__: None

    def start(name, **settings):
        (home := Path(homes, name)).mkdir(parents=True)
        os.environ["LVWB_HOME"] = str(home)
        parameters = RayParams(
            num_cpus=1,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=80_000_000,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            node_ip_address="127.0.0.1",
            temp_dir=folder,
            **settings,
        )
        return Node(parameters, head=name == "head")

    head = start("head")
    other = start("other", gcs_address=head.gcs_address)
    print(head.gcs_address, flush=True)
    sys.stdin.read()
    for node in (other, head):
        node.kill_all_processes(check_alive=False, allow_graceful=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
