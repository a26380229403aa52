import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch")
from torch.nn import functional  # noqa: E402

from causalinv.neural.digit_network import DigitNetwork  # noqa: E402
from causalinv.neural.last_layer import fit_last_layer  # noqa: E402
from causalinv.neural.rich_features import learn_features  # noqa: E402
from causalinv.neural.training import Batch, Schedule, descend, seeded  # noqa: E402


@pytest.fixture(autouse=True)
def fixed_seed():
    with seeded(0, torch.device("cpu")):
        yield


def random_images(rows, pixels=5):
    return torch.column_stack([torch.rand(rows, pixels), torch.randint(2, (rows,))]).double()


def dense_logits(network, inputs):
    images, colours = inputs[:, :-1], inputs[:, -1:]
    hidden = network.first(torch.column_stack([images * (1 - colours), images * colours])).relu()
    return network.last(network.second(hidden).relu())[:, 0]


def test_training_equals_the_published_procedure_on_a_dense_network():
    environments = [Batch(random_images(2500), torch.randint(2, (2500,)).double()) for _ in range(2)]
    network = DigitNetwork(5, 7).double()
    dense = copy.deepcopy(network)
    settings = {"steps": 6, "learning_rate": 0.01, "l2": 1e-3, "penalty_weight": 500.0, "warmup_steps": 3}
    list(descend(network, environments, Schedule(loss="binary", **settings)))

    optimiser = torch.optim.Adam(dense.parameters(), lr=0.01)
    for weight in (1, 1, 1, 500, 500, 500):
        objective = 1e-3 * sum(parameter.square().sum() for parameter in dense.parameters())
        for inputs, labels in environments:
            scale = torch.ones((), dtype=torch.float64, requires_grad=True)
            risk = functional.binary_cross_entropy_with_logits(scale * dense_logits(dense, inputs), labels)
            objective += (risk + weight * torch.autograd.grad(risk, scale, create_graph=True)[0] ** 2) / 2
        optimiser.zero_grad()
        (objective / weight).backward()
        optimiser.step()
    torch.testing.assert_close(network.state_dict(), dense.state_dict())


def test_one_channel_ignores_colour():
    network, inputs = DigitNetwork(5, 7, channels=1).double(), random_images(20)
    swapped = torch.column_stack([inputs[:, :-1], 1 - inputs[:, -1]])
    assert torch.equal(network(inputs), network(swapped))


def test_held_out_rows_stop_a_network_that_only_memorises():
    train, held = ([Batch(random_images(60, 20).float(), torch.randint(2, (60,)))] for _ in range(2))
    schedule = Schedule(loss="binary", steps=100_000, learning_rate=0.01)
    assert max(learn_features(lambda: DigitNetwork(20, 16), train, held, schedule)[1]) <= 400


def signs(*flip_rates, rows=60_000):
    """An environment whose features are the label's sign, each flipped at its own rate."""
    labels = torch.randint(2, (rows,))
    features = labels[:, None] ^ (torch.rand(rows, len(flip_rates)) < torch.tensor(flip_rates))
    return Batch(2.0 * features - 1, labels)


@pytest.mark.parametrize("stable_rate", [0.1, 0.25])
@pytest.mark.parametrize("unstable_rates", [(0.3, 0.1), (0.4, 0.2, 0.1)])
def test_the_last_layer_keeps_the_stable_feature_whether_strong_or_weak(stable_rate, unstable_rates):
    layer = fit_last_layer([signs(stable_rate, rate) for rate in unstable_rates])
    assert layer.risks_agree
    stable, unstable = layer.weights.tolist()
    # The penalty also shrinks the stable weight somewhat. Without it, the unstable weight is above 1.
    assert stable == pytest.approx(np.log(1 / stable_rate - 1), rel=0.2)
    assert abs(unstable) < 0.25


def test_the_last_layer_has_no_penalty_when_all_is_stable():
    layer = fit_last_layer([signs(0.25, 0.1), signs(0.25, 0.1)])
    assert layer.penalty_weight == 0
    assert layer.weights.tolist() == pytest.approx([np.log(3), np.log(9)], abs=0.06)
