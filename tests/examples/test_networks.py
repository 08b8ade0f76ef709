"""The example networks, beside timm's and diffusers'. Only ResNet-18's weights are pretrained."""

import importlib
import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import ROOT, on_every_device, on_every_gpu

pytestmark = pytest.mark.xdist_group("networks")

NETWORKS = ROOT / "examples" / "networks"
# How far, in norm, a network's result may be from the one that PyTorch gives in f32.
TOLERANCES = {"f32": 1e-5, "f16": 5e-3}


def imported(name):
    try:
        with mock.patch.object(sys, "path", [str(NETWORKS), *sys.path]):
            return importlib.import_module(name)
    except ImportError as error:
        return prerequisites.missing(str(error))


@pytest.fixture
def torch():
    """Seeded, without gradients, and with f32 that is never TF32."""
    torch = imported("torch")
    torch.manual_seed(0)
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield torch


@pytest.fixture(scope="module")
def timm():
    """timm imports torchvision, which fits only some builds of PyTorch. Its ResNet needs none."""
    if importlib.util.find_spec("torchvision"):
        return imported("timm")
    parts = ("datasets", "models", "models.feature_extraction", "ops", "ops.misc", "transforms")
    names = ["torchvision", *(f"torchvision.{p}" for p in (*parts, "transforms.functional"))]
    sys.modules.update({name: mock.MagicMock() for name in names})
    try:
        return imported("timm")
    finally:
        for name in names:
            del sys.modules[name]


@pytest.fixture(scope="module")
def pretrained():
    download = imported("huggingface_hub").hf_hub_download
    try:
        return Path(download(imported("resnet18").MODEL, "model.safetensors")).parent
    except Exception as error:  # its kind depends on the hub's HTTP client
        return prerequisites.missing(f"ResNet-18's weights did not download: {error}")


@pytest.fixture
def picture(tmp_path):
    """Black and white stripes that wave like a zebra's."""
    y, x = np.mgrid[:300, :400]
    stripes = np.sin(x / 5 + 3 * np.sin(y / 40) + np.sin(x / 37)) > 0
    imported("PIL.Image").fromarray(np.uint8(30 + 200 * stripes)).save(tmp_path / "stripes.png")
    return tmp_path / "stripes.png"


def timms_logits(timm, torch, folder, images):
    module = timm.create_model("resnet18").eval()
    module.load_state_dict(imported("safetensors.torch").load_file(folder / "model.safetensors"))
    return module(torch.from_numpy(images.copy())).numpy()


@pytest.mark.unsanitized("a whole network takes a minute")
@on_every_device
def test_resnet18_gives_timms_logits(torch, timm, pretrained, picture, device):
    resnet18 = imported("resnet18")
    image = resnet18.read_image(picture, "f32", "cpu").numpy()
    images = np.concatenate([image, torch.randn(1, 3, 224, 224).numpy()])
    expected = timms_logits(timm, torch, pretrained, images)
    state, _ = resnet18.read_model(pretrained)
    single, half = (
        resnet18.ResNet18(state, dtype, device)(kw.cast(kw.asarray(images, device), dtype)).numpy()
        for dtype in ("f32", "f16")
    )
    np.testing.assert_allclose(single, expected, rtol=0, atol=1e-4)
    assert half.dtype == np.float16
    assert (half.argmax(1) == expected.argmax(1)).all()


def test_an_image_is_cropped_to_its_middle_and_normalised(tmp_path):
    pixels = np.zeros((300, 900, 3), np.uint8)
    pixels[:, 290:610] = 255, 0, 51
    imported("PIL.Image").fromarray(pixels).save(tmp_path / "flag.png")
    image = imported("resnet18").read_image(tmp_path / "flag.png", "f32", "cpu").numpy()
    colour = (np.array([1, 0, 0.2]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert image.shape == (1, 3, 224, 224)
    np.testing.assert_allclose(image.transpose(0, 2, 3, 1) - colour, 0, atol=1e-6)


def classify(*arguments):
    """Runs the program where PyTorch cannot be imported."""
    start = "import sys; sys.modules['torch'] = None; sys.path.insert(0, sys.argv.pop(1));"
    command = [sys.executable, "-c", f"{start} import resnet18; resnet18.main()", NETWORKS]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300)


@pytest.mark.unsanitized("a whole network takes a minute")
def test_the_program_prints_timms_top_five_without_pytorch(torch, timm, pretrained, picture):
    image = imported("resnet18").read_image(picture, "f32", "cpu").numpy()
    expected = np.argsort(-timms_logits(timm, torch, pretrained, image)[0])[:5].tolist()
    folder = picture.parent
    (folder / "model.safetensors").symlink_to(pretrained / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"id2label": {expected[0]: "the likeliest"}}))
    downloaded, local = classify(picture), classify(picture, "--weights", folder)
    for done in downloaded, local:
        assert [int(line.split()[1]) for line in done.stdout.splitlines()] == expected, done.stderr
    assert all(len(line.split()) > 2 for line in downloaded.stdout.splitlines())
    assert local.stdout.splitlines()[0].endswith("the likeliest")


def test_the_program_names_what_it_cannot_read(picture):
    folder = picture.parent

    def refusal(*arguments):
        done = classify(*arguments, "--weights", folder)
        assert done.returncode == 2, done.stderr
        return done.stderr

    assert "absent.png" in refusal(folder / "absent.png")
    assert "model.safetensors" in refusal(picture)
    (folder / "model.safetensors").write_text("no weights")
    assert "model.safetensors" in refusal(picture)
    imported("safetensors.numpy").save_file({"other": np.ones(1)}, folder / "model.safetensors")
    assert "they lack 'conv1.weight'" in refusal(picture)


def seeded(torch, module):
    """Norms start as ones and zeros, which would hide a weight that is mixed up with another."""
    for parameter in module.parameters():
        if parameter.ndim == 1:
            parameter += 0.2 * torch.randn_like(parameter)
    return module.eval()


def assert_near(got, expected, dtype):
    got, expected = got.numpy(), expected.cpu().numpy()
    assert (got.shape, got.dtype) == (expected.shape, np.dtype(dtype.replace("f", "float")))
    assert np.linalg.norm(got - expected) < TOLERANCES[dtype] * np.linalg.norm(expected)


def check_decoder(torch, device, latents, channels, groups, quantises):
    autoencoder = imported("diffusers").AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * len(channels),
        up_block_types=("UpDecoderBlock2D",) * len(channels),
        block_out_channels=channels,
        layers_per_block=2,
        latent_channels=latents[1],
        norm_num_groups=groups,
        use_quant_conv=quantises,
        use_post_quant_conv=quantises,
    )
    state, x = seeded(torch, autoencoder).state_dict(), torch.randn(latents)
    expected = autoencoder.decode(x).sample
    for dtype in TOLERANCES:
        decoder = imported("flux_decoder").FluxDecoder(state, dtype, device, groups)
        assert_near(decoder(kw.asarray(x, device)), expected, dtype)


def check_block(torch, device, batch, words, side, heads, widths):
    flux, ours = imported("diffusers.models.transformers.transformer_flux"), imported("flux_block")
    width = heads * sum(widths)
    module = seeded(torch, flux.FluxTransformerBlock(width, heads, sum(widths)))
    inputs = [torch.randn(batch, *tokens, width) for tokens in ([side**2], [words], [])]
    positions = np.float32([(0, 0, 0)] * words + list(np.ndindex(1, side, side)))
    expected = module(*inputs, flux.FluxPosEmbed(10_000, widths)(torch.tensor(positions)))
    for dtype in TOLERANCES:
        block = ours.FluxBlock(module.state_dict(), dtype, device)
        arrays = [kw.cast(kw.asarray(x, device), dtype) for x in inputs]
        results = block(*arrays, *ours.rotary_tables(positions, widths, device))
        for got, wanted in zip(results, expected, strict=True):
            assert_near(got, wanted, dtype)


@on_every_device
@pytest.mark.parametrize("quantises", [False, True])
def test_a_small_decoder_gives_diffusers_image(torch, device, quantises):
    check_decoder(torch, device, (2, 4, 6, 5), (8, 16, 16), groups=4, quantises=quantises)


@on_every_device
def test_a_small_block_gives_diffusers_streams(torch, device):
    check_block(torch, device, batch=2, words=5, side=4, heads=3, widths=(4, 6, 6))


def on_pytorchs_gpu(torch):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU for the reference")
    return torch.device("cuda")


@on_every_gpu
@pytest.mark.large
def test_fluxs_decoder_gives_diffusers_1024_pixel_image(torch, device):
    with on_pytorchs_gpu(torch):
        check_decoder(torch, device, (1, 16, 128, 128), (128, 256, 512, 512), 32, quantises=False)


@on_every_gpu
@pytest.mark.large
def test_fluxs_block_gives_diffusers_streams_for_a_1024_pixel_image(torch, device):
    with on_pytorchs_gpu(torch):
        check_block(torch, device, batch=1, words=512, side=64, heads=24, widths=(16, 56, 56))
