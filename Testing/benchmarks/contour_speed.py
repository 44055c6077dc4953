"""Time the whole `autosegdose contour` process beside an nnU-Net's network passes alone."""

import statistics
import tempfile
import time

from support.outside import real_case
from support.timing import measured_command

CASES, REPEATS, PATCHES = ("pelvis-002", "lung1-002", "breast"), 3, 8


def time_contour(ct):
    """Seconds and peak megabytes of one process."""
    with tempfile.TemporaryDirectory() as output:
        return measured_command("contour", ct, "-o", output, "--device", "cpu")


def time_nnunet():
    """Eight 128-voxel patches, which cover pelvis-002 at 3 mm. Weights do not change the time."""
    import torch
    from dynamic_network_architectures.architectures.unet import PlainConvUNet

    network = PlainConvUNet(
        input_channels=1,
        n_stages=6,
        features_per_stage=(32, 64, 128, 256, 320, 320),
        conv_op=torch.nn.Conv3d,
        kernel_sizes=3,
        strides=(1, 2, 2, 2, 2, 2),
        n_conv_per_stage=2,
        num_classes=7,
        n_conv_per_stage_decoder=2,
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    patch = torch.randn(1, 1, 128, 128, 128)
    with torch.inference_mode():
        network(patch)
        start = time.perf_counter()
        for _ in range(PATCHES):
            network(patch)
    return time.perf_counter() - start


def main():
    seconds = {}
    # Ours first: a child's peak memory would count this process's torch.
    for case in CASES:
        times, peaks = zip(
            *(time_contour(real_case(case) / "ct") for _ in range(REPEATS)), strict=True
        )
        seconds[case] = statistics.median(times)
        print(f"autosegdose contour {case}: {seconds[case]:.1f} s, {max(peaks):.0f} MB", flush=True)
    peer = time_nnunet()
    print(f"nnU-Net passes on {CASES[0]}: {peer:.1f} s, {peer / seconds[CASES[0]]:.1f} times ours")


if __name__ == "__main__":
    main()
