import threading
import time

import pytest
from kit import refusal, run, scene

from alert_ros import load_model

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    training, trained, bag, tmp_path
):
    import psutil

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim, killed = psutil.Process(cluster.workers[0].pid), threading.Event()

        def kill_midway():
            for _ in range(6000):
                if len(cluster.scheduler.tasks) > 4 and cluster.scheduler.n_tasks > 9:
                    victim.kill()
                    return killed.set()
                time.sleep(0.005)
            return None

        threading.Thread(target=kill_midway, daemon=True).start()
        run(*training, "--no-cache", "--dask", cluster.scheduler_address, "-o", tmp_path / "m.npz")
        assert killed.is_set()
        assert run("score", bag, "--dask", cluster.scheduler_address).out == run("score", bag).out
    assert load_model(tmp_path / "m.npz").score(scene()) == load_model(trained).score(scene())


def test_an_absent_cluster_gets_one_line(bag):
    assert "no Dask cluster" in refusal("score", bag, "--dask", "nonsense://127.0.0.1:1")
