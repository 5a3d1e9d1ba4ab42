import pytest

from unskew import InputError
from unskew.engine.resources import Node, Pool, Resources, plan_encoders, plan_training


@pytest.mark.parametrize(
    ("nodes", "wanted", "pool"),
    [
        ([Node(2, 0)], {}, Pool(2, 1, 0)),
        ([Node(64, 0)], {}, Pool(4, 16, 0)),
        ([Node(0, 0), Node(4, 0), Node(4, 0)], {}, Pool(8, 1, 0)),
        ([Node(16, 2)], {}, Pool(2, 8, 1)),
        ([Node(16, 2)], {"gpus_per_encoder": 0.25}, Pool(8, 2, 0.25)),
        ([Node(2, 2)], {"gpus_per_encoder": 0.5}, Pool(4, 0, 0.5)),
        ([Node(4, 2)], {"gpus_per_encoder": 0, "encoders": 1}, Pool(1, 4, 0)),
        ([Node(16, 4), Node(8, 3)], {"gpus_per_encoder": 2}, Pool(3, 8, 2)),
    ],
)
def test_encoders_fill_the_cluster(nodes, wanted, pool):
    assert plan_encoders(nodes, Resources(**wanted)) == pool


@pytest.mark.parametrize(
    ("node", "wanted", "runs", "expected"),
    [
        (Node(2, 0), {}, 1, (Pool(1, 2, 0), 1)),
        (Node(2, 0), {}, 8, (Pool(1, 1, 0), 2)),
        (Node(2, 0), {"train_workers": 2}, 8, (Pool(2, 1, 0), 1)),
        (Node(32, 4), {"train_workers": 2}, 8, (Pool(2, 8, 1), 2)),
    ],
)
def test_concurrent_trials_fit_side_by_side(node, wanted, runs, expected):
    assert plan_training([node], Resources(**wanted), runs) == expected


@pytest.mark.parametrize(
    ("plan", "wanted", "message"),
    [
        (plan_encoders, {"encoders": 3}, "need 3 CPUs, and the cluster has 2"),
        (plan_encoders, {"gpus_per_encoder": 1}, "need 1 GPUs, and the cluster has 0"),
        (plan_training, {"train_workers": 4}, "need 4 CPUs, and the cluster has 2"),
    ],
)
def test_what_can_never_be_met_is_refused(plan, wanted, message):
    with pytest.raises(InputError, match=message):
        plan([Node(2, 0)], Resources(**wanted))


@pytest.mark.parametrize(("gpus", "workers"), [(0, 2), (2, 1)])
def test_fsdp_is_refused_without_two_gpus(gpus, workers):
    with pytest.raises(InputError, match="fsdp needs two train_workers or more on GPUs"):
        plan_training([Node(4, gpus)], Resources(fsdp=True, train_workers=workers))
