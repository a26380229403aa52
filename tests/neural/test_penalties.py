from itertools import product

import pytest

from causalinv import InputError

torch = pytest.importorskip("torch")
from torch.nn import functional  # noqa: E402

from causalinv.neural import irmv1_penalty, row_losses, vrex_penalty  # noqa: E402

TORCH_LOSSES = {
    "squared": functional.mse_loss,
    "binary": functional.binary_cross_entropy_with_logits,
    "multiclass": functional.cross_entropy,
}


def draw(loss, rows):
    generator = torch.Generator().manual_seed(0)
    shape = (rows, 4) if loss == "multiclass" else (rows,)
    outputs = torch.randn(shape, generator=generator, dtype=torch.float64)
    targets = torch.randint(2 if loss == "binary" else 4, (rows,), generator=generator)
    return outputs.requires_grad_(), targets if loss == "multiclass" else targets.double()


@pytest.mark.parametrize("loss", TORCH_LOSSES)
def test_irmv1_and_its_gradient_match_differentiating_a_dummy_scale(loss):
    outputs, targets = draw(loss, 50)
    scale = torch.ones((), dtype=torch.float64, requires_grad=True)
    risk = TORCH_LOSSES[loss](outputs * scale, targets)
    expected = torch.autograd.grad(risk, scale, create_graph=True)[0].square()
    penalty = irmv1_penalty(outputs, targets, loss)
    torch.testing.assert_close(row_losses(outputs, targets, loss).mean(), risk)
    torch.testing.assert_close(penalty, expected)
    torch.testing.assert_close(torch.autograd.grad(penalty, outputs), torch.autograd.grad(expected, outputs))


@pytest.mark.parametrize("loss", TORCH_LOSSES)
def test_unbiased_irmv1_averages_to_the_population_penalty_over_all_minibatches(loss):
    outputs, targets = draw(loss, 4)
    batches = [list(rows) for rows in product(range(4), repeat=3)]
    estimates = [irmv1_penalty(outputs[rows], targets[rows], loss, unbiased=True) for rows in batches]
    torch.testing.assert_close(torch.stack(estimates).mean(), irmv1_penalty(outputs, targets, loss))


def test_vrex_is_the_variance_of_the_risks_and_unbiased_on_minibatches():
    populations = torch.tensor([[0.0, 2.0], [1.0, 5.0], [4.0, 12.0]])
    assert vrex_penalty(populations) == pytest.approx(26 / 3)
    assert vrex_penalty(torch.tensor([1.0, 3.0, 8.0])) == pytest.approx(26 / 3)
    draws = torch.tensor(list(product(range(2), repeat=6))).reshape(-1, 3, 2)
    estimates = [vrex_penalty(populations.gather(1, rows), unbiased=True) for rows in draws]
    assert torch.stack(estimates).mean() == pytest.approx(26 / 3)


def test_a_column_of_outputs_does_not_broadcast_against_the_targets():
    outputs, targets = draw("squared", 9)
    assert irmv1_penalty(outputs[:, None], targets) == irmv1_penalty(outputs, targets)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: irmv1_penalty(torch.ones(4, 2), torch.ones(4), "binary"), "one output for each target"),
        (lambda: irmv1_penalty(torch.ones(4, 1), torch.ones(4), "multiclass"), "one logit for each class"),
        (lambda: irmv1_penalty(torch.ones(2), torch.tensor([-1, 1]), "binary"), "from 0 to 1"),
        (lambda: irmv1_penalty(torch.ones(2, 3), torch.tensor([1, 3]), "multiclass"), "from 0 to 2"),
        (lambda: irmv1_penalty(torch.ones(4), torch.ones(4), "squares"), "Did you mean 'squared'"),
        (lambda: irmv1_penalty(torch.ones(1), torch.ones(1), unbiased=True), "two rows"),
        (lambda: vrex_penalty([]), "at least one environment"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
