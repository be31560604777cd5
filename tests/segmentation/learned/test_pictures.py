"""Pictures through the real weights. Each costs seconds on a CPU, so the tests share a few."""

import functools
import pickle
from pathlib import Path

import numpy as np
import pytest

import gpucore

torch = pytest.importorskip("torch", reason="needs the extra `model`")

MODEL = "sam2.1-tiny"
Y, X = np.indices((120, 200))
DISC, SQUARE = np.hypot(Y - 60, X - 50) <= 16, (abs(Y - 60) < 20) & (abs(X - 150) < 20)
COLORS = np.select([DISC[..., None], SQUARE[..., None]], [(200, 60, 40), (230, 220, 90)], (30, 90, 160))
SCENE = (COLORS + np.random.default_rng(0).integers(0, 12, COLORS.shape)).astype(np.uint8)
COFFEE = gpucore.read_image(Path(__file__).parents[3] / "samples" / "coffee.jpg").pixels
CELL = gpucore.read_image(Path(__file__).parents[3] / "samples" / "cell.png").pixels
CYTOPLASM = np.hypot(Y - 60, X - 50) <= 36
STAINED = (20 + 25 * CYTOPLASM + 170 * DISC + np.random.default_rng(0).integers(0, 6, X.shape)).astype(
    np.uint8
)
PICTURES = {"scene": SCENE, "coffee": COFFEE, "cell": CELL, "stained": STAINED}
CUP, COFFEE_IN_IT, SPOON, SAUCER, TABLE = (250, 280), (130, 290), (285, 365), (200, 110), (40, 540)


@functools.cache
def encoding_of(name, backend):
    return gpucore.ImageEncoding(PICTURES[name], MODEL, backend=backend)


@pytest.fixture
def live(backend, request):
    """Opens a picture. The emulator shares the CPU's encoding, as a PyTorch without CUDA would."""

    def opened(name):
        image, is_real = (
            PICTURES[name],
            request.node.callspec.params["backend"] == "gpu",
        )
        live = gpucore.LiveSegmentation(image, backend=backend)
        live.configure(gpucore.SegmentSettings(model=MODEL))
        live.set_encoding(encoding_of(name, "cuda" if is_real else "cpu"))
        return live

    return opened


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def click(live, place, number=1):
    live.set_strokes(place[1], place[0], np.full((1, 1), number))


@pytest.mark.parametrize("margin", [1, 12, 30])
def test_a_box_of_any_looseness_gives_its_object_and_not_the_ground(live, margin):
    scene = live("scene")
    scene.set_box((34 - margin, 44 - margin, 67 + margin, 77 + margin))
    scene.refit()
    assert iou(scene.labels() == 1, DISC) > 0.95


@pytest.mark.parametrize("box", [(350, 295, 510, 455), (322, 270, 534, 480)])
def test_a_loose_box_leaves_out_a_cells_halo(live, box):
    y, x = np.indices(CELL.shape[:2])
    cell = live("cell")
    cell.set_box(box)
    cell.refit()
    assert iou(cell.labels() == 1, np.hypot(y - 375, x - 428) <= 63) > 0.85


def test_a_faint_cell_with_an_edge_is_no_halo_of_its_bright_nucleus(live):
    stained = live("stained")
    stained.set_box((12, 22, 89, 99))
    stained.refit()
    assert iou(stained.labels() == 1, CYTOPLASM) > 0.9


def test_a_click_and_a_tight_box_give_two_objects(live):
    scene = live("scene")
    click(scene, (60, 50))
    scene.set_box((131, 41, 170, 80), 2)
    scene.refit()
    assert iou(scene.labels() == 1, DISC) > 0.95
    assert iou(scene.labels() == 2, SQUARE) > 0.95


def test_strokes_are_obeyed_against_the_model(live):
    scene, strokes = live("scene"), np.zeros(DISC.shape, int)
    strokes[60, 40:60], strokes[5, 5:9], strokes[52, 48:52] = 1, 1, -1
    scene.set_strokes(0, 0, strokes)
    scene.refit()
    np.testing.assert_array_equal(scene.labels()[strokes != 0], strokes[strokes != 0] > 0)


def test_the_subject_is_the_whole_cup_with_its_saucer():
    photo = gpucore.LiveSegmentation(COFFEE, backend="cpu")
    photo.configure(gpucore.SegmentSettings(model=MODEL))
    photo.set_encoding(encoding := encoding_of("coffee", "cpu"))
    photo.set_box(encoding.subject())
    photo.refit()
    assert [photo.labels()[place] for place in (CUP, COFFEE_IN_IT, SPOON, SAUCER, TABLE)] == [1, 1, 1, 1, 0]


def test_levels_go_from_the_whole_to_a_part_and_a_click_takes_what_was_previewed():
    encoding, areas = encoding_of("coffee", "cpu"), []
    for level in (0, 2):
        preview = encoding.preview(CUP[1], CUP[0], level)
        photo = gpucore.LiveSegmentation(COFFEE, backend="cpu")
        photo.configure(gpucore.SegmentSettings(model=MODEL))
        photo.set_encoding(encoding)
        photo.set_level(level)
        click(photo, CUP)
        photo.refit()
        areas.append(np.count_nonzero(photo.labels()))
        assert areas[-1] == pytest.approx(preview.mask.sum(), rel=0.3)
    assert areas[0] > 1.5 * areas[1]
    assert encoding.preview(-1, 5) is None


def test_a_click_on_a_preview_asks_the_model_nothing_more(monkeypatch):
    encoding = encoding_of("coffee", "cpu")
    encoding.preview(SPOON[1], SPOON[0])
    monkeypatch.setattr(type(encoding._views.network), "decode", None)
    photo = gpucore.LiveSegmentation(COFFEE, backend="cpu")
    photo.configure(gpucore.SegmentSettings(model=MODEL))
    photo.set_encoding(encoding)
    photo.set_strokes(SPOON[1] - 1, SPOON[0] - 1, np.ones((3, 3), int))
    photo.update()
    photo.commit()
    assert (photo.labels().sum() > 1000, photo.labels()[TABLE]) == (True, 0)


@pytest.mark.parametrize("backend", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
def test_a_small_faint_object_in_a_large_deep_image_is_found_in_a_crop(backend):
    rows, columns = np.ogrid[:2400, :2400]
    star = np.hypot(rows - 1700, columns - 900) < 30 + 10 * np.cos(5 * np.arctan2(rows - 1700, columns - 900))
    image = np.random.default_rng(0).integers(30000, 30020, star.shape, np.uint16) + star * np.uint16(60)
    image[:50] = 65535
    labels = gpucore.segment(image, (855, 1655, 945, 1745), model=MODEL, backend=backend).labels
    assert iou(labels == 1, star) > 0.93


def test_any_channels_and_range_become_three_colours():
    from gpucore.segmentation.learned._colors import as_colors

    network, ramp = encoding_of("scene", "cpu")._views.network, np.linspace(0, 1, 100)[None, :, None]
    expected = ramp[..., 0].repeat(3, 0)
    for pixels in (
        ramp * 1e-60,
        1e12 + ramp,
        (ramp * 4095).astype(np.uint16),
        ramp.repeat(7, 2) * np.arange(1, 8),
    ):
        np.testing.assert_allclose(as_colors(network, pixels)[:, 0], expected, atol=0.01)
    with_holes = np.where(ramp > 0.9, np.nan, ramp)
    assert torch.isfinite(as_colors(network, with_holes)).all()
    rgba = np.dstack([SCENE, np.full(DISC.shape, 255, np.uint8)])
    np.testing.assert_allclose(as_colors(network, rgba).permute(1, 2, 0), SCENE / 255, atol=1e-6)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_masks_and_scores_are_those_of_transformers_own_forward_pass(device, request):
    from transformers import Sam2Model

    from gpucore.segmentation.learned._colors import as_colors
    from gpucore.segmentation.learned._network import Query, load_weights

    if device == "cuda" and not (request.getfixturevalue("gpu") and torch.cuda.is_available()):
        pytest.skip("PyTorch was built without CUDA")
    views = encoding_of("coffee", device)._views
    network, boxes = views.network, [(0.28, 0.05, 0.69, 0.75), (0.12, 0.2, 0.8, 0.97)]
    queries = [Query([(x0, y0, 2), (x1, y1, 3)]) for x0, y0, x1, y1 in boxes]
    with network.running():
        model, earlier = load_weights(Sam2Model, network.folder).to(device), None
        embedding = model.get_image_embeddings(network.normalised(as_colors(network, COFFEE)).float())
        for _ in range(2):  # The second time, each query is shown a mask.
            logits, scores = network.decode(views.embedding(views.frame), queries)
            for k, box in enumerate(boxes):
                expected = model(
                    image_embeddings=embedding,
                    input_boxes=network.tensor([[box]]) * 1024 - 0.5,
                    input_masks=None if earlier is None else earlier[k][None, None],
                )
                error = (logits[k, 1:] - expected.pred_masks[0, 0]).norm() / expected.pred_masks.norm()
                assert error < (0.05 if device == "cuda" else 1e-4)
                assert (scores[k, 1:] - expected.iou_scores).abs().max() < (
                    0.05 if device == "cuda" else 1e-4
                )
            earlier = logits[:, 0].clamp(-32, 32)
            queries = [query._replace(mask=mask) for query, mask in zip(queries, earlier, strict=True)]


@pytest.mark.parametrize("backend", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
def test_the_models_answers_can_be_cut_elsewhere_and_again(backend):
    boxes = {1: (4, 14, 97, 107), 4: (131, 41, 170, 80), 5: (140, 35, 175, 60)}
    whole = gpucore.segment(SCENE, boxes, model=MODEL, backend=backend)
    answers = pickle.loads(pickle.dumps(gpucore.ask_model(SCENE, boxes, MODEL, backend=backend)))
    assert iou(whole.labels == 1, DISC) > 0.95
    for where in ("cpu", backend):
        apart = gpucore.segment(SCENE, boxes, model=answers, backend=where)
        np.testing.assert_array_equal(apart.labels, whole.labels)
        assert apart.scores == whole.scores
    for image, prompts in ((SCENE, [boxes[1]]), (SCENE[:-1], [boxes]), (SCENE, [boxes, DISC])):
        with pytest.raises(gpucore.InputError, match="for other prompts"):
            gpucore.segment(image, *prompts, model=answers, backend="cpu")
    with pytest.raises(gpucore.InputError, match="is a volume"):
        gpucore.ask_model(np.zeros((9, 9, 9)), (1, 1, 1, 5, 5, 5), MODEL, backend="cpu")


def test_a_bfloat16_tensor_is_a_prior():
    prior = torch.from_numpy(DISC[::2, ::2] * 0.9).to(torch.bfloat16)
    assert iou(gpucore.segment(SCENE, prior=prior, backend="cpu").labels == 1, DISC) > 0.95


def test_on_a_gpu_the_logits_and_a_bfloat16_prior_stay_there(gpu, monkeypatch):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch was built without CUDA")
    image, fetch, fetched = gpu.xp.asarray(SCENE), torch.Tensor.cpu, []
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: fetched.append(tensor.numel()) or fetch(tensor))
    by_click = gpucore.segment(image, foreground=(Y == 60) & (X == 50), model=MODEL).labels
    by_prior = gpucore.segment(image, prior=torch.from_numpy(DISC * 0.9).to("cuda", torch.bfloat16)).labels
    assert min(iou(labels.get() == 1, DISC) for labels in (by_click, by_prior)) > 0.95
    assert max(fetched) <= 512
