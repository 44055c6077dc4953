import torch
from torch import nn
from torch.nn import functional

from AutoSegDoseLib.contouring.description import NetworkDesign
from AutoSegDoseLib.contouring.networks.di2in import DI2IN
from AutoSegDoseLib.contouring.networks.layers import ReLU, Windows, use_onednn

DESIGN = NetworkDesign(["A"], 3, [4, 8, 16], [[-100, 100]], symmetric=False)


def calls_of(network, modules):
    """What runs, in order: each module with its input and output."""
    calls = []
    for module in modules:
        module.register_forward_hook(lambda module, given, out: calls.append((module, *given, out)))
    network.requires_grad_(False)(torch.linspace(-100, 100, 8**3).reshape(1, 8, 8, 8))
    return calls


def test_a_window_cuts_the_hu_off_and_runs_from_minus_1_to_1():
    hu = torch.tensor([-1000.0, -150, 0, 75, 150, 900]).reshape(1, 1, 1, -1)
    expected = torch.tensor([-1, -1, 0, 0.5, 1, 1])
    torch.testing.assert_close(Windows([[-150, 150]])(hu).flatten(), expected)


def test_di2in_halves_by_stride_2_convolutions_with_batch_norm_and_relu():
    network = DI2IN(DESIGN)
    _, *body, _ = calls_of(network, [m for m in network.modules() if not list(m.children())])
    assert [type(layer) for layer, *_ in body] == [nn.Conv3d, nn.BatchNorm3d, ReLU] * 9
    assert [
        (layer.stride, given.shape[-1], out.shape[-1])
        for layer, given, out in body
        if given.shape[-1] != out.shape[-1]
    ] == [((2, 2, 2), 8, 4), ((2, 2, 2), 4, 2)]


def test_di2in_upsamples_trilinearly_and_concatenates_each_level_of_the_encoder():
    network = DI2IN(DESIGN)
    calls = calls_of(network, [*network.down, *network.narrow, *network.merge])
    given, out = ({call[0]: call[side] for call in calls} for side in (1, 2))
    for down, narrow, merge in zip(network.down[::-1], network.narrow, network.merge, strict=True):
        from_below, skipped = given[merge].chunk(2, dim=1)
        doubled = functional.interpolate(out[narrow], scale_factor=2, mode="trilinear")
        torch.testing.assert_close(from_below, doubled)
        assert torch.equal(skipped, given[down])


def test_onednn_gives_what_torch_s_own_convolution_does():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv3d(2, 4, (1, 3, 3), stride=(1, 2, 2), padding=(0, 1, 1)))
    image = torch.randn(1, 2, 5, 9, 8)
    expected, names = network(image), list(network.state_dict())
    use_onednn(network)
    assert isinstance(network[0], nn.Conv3d) != torch.backends.mkldnn.is_available()
    assert torch.allclose(network(image), expected, atol=1e-5)
    assert list(network.state_dict()) == names


def test_our_relu_has_the_values_and_the_gradient_of_torch_s():
    values = torch.linspace(-2, 2, 9, requires_grad=True)
    ours, theirs = ReLU()(values), values.relu()
    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(each.sum(), values)[0] for each in (ours, theirs)))


def test_a_trained_di2in_gives_the_same_logits_in_its_quick_form():
    torch.manual_seed(0)
    network, hu = DI2IN(DESIGN), 50 * torch.randn(1, 12, 12, 12)
    for norm in (each for each in network.modules() if isinstance(each, nn.BatchNorm3d)):
        for learned in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(learned, 0.3, 1.5)
    with torch.inference_mode():
        expected = network.eval()(hu)
        use_onednn(network)
        torch.testing.assert_close(network(hu), expected, rtol=0, atol=1e-4)
