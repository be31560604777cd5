import numpy as np

import gpucore
from kerf.gui.panels.search import SearchPanel, Task


def ask(user, task):
    panel = user.panel(SearchPanel)
    panel.task_box.setCurrentText(task.value)
    return panel


def solve(user):
    user.click_button("Solve")
    user.wait()


def solve_route(user, path, text):
    path.write_text(text)
    panel = ask(user, Task.ROUTE_FILE)
    with user.choosing(path):
        user.click_button("Choose…")
    solve(user)
    return panel


def test_queens_need_no_image_and_show_the_limits_beside_the_defaults(start_kerf, emulator):
    user = start_kerf("cuda")
    panel = ask(user, Task.QUEENS)
    panel.board.set_value(8)
    solve(user)
    assert panel.summary.text() == "92 solutions on 8 rows."
    assert "a second" in panel.rate.text()
    assert ("Pending launches", "2,048", "2,048") in panel.plan.rows


def test_the_rate_shows_during_a_run_and_cancel_keeps_the_count(user):
    panel = ask(user, Task.QUEENS)
    panel.board.set_value(22)
    user.click_button("Details")
    user.click_button("Solve")
    user.wait_until(panel.rate.isVisible)
    user.click_button("Cancel")
    user.wait()
    assert panel.summary.text().startswith("Stopped early")


def try_sample(user, title):
    panel = user.panel(SearchPanel)
    panel.samples.textActivated.emit(title)
    user.wait()
    assert panel.samples.currentText() == title
    return panel


def test_samples_are_solved_at_once_with_no_image_and_no_word_of_the_solver(user):
    panel = try_sample(user, "Eight queens")
    assert panel.summary.text() == "92 solutions on 8 rows."
    assert not any(each.isVisible() for each in (panel.strategy, panel.rate, panel.plan))
    assert try_sample(user, "Drill a circuit board").summary.text().endswith("the shortest possible.")
    assert panel.plot.isVisible()
    ask(user, Task.QUEENS)
    assert panel.samples.currentIndex() == -1


def test_the_sample_map_is_drawn_and_exported_in_four_colours(user, tmp_path):
    panel = try_sample(user, "Colour a map")
    assert panel.summary.text() == "45 regions in 4 colours, the fewest possible."
    with user.choosing(tmp_path / "colours.png"):
        user.click_button("Export…")
    user.wait()
    regions, colours = (
        gpucore.io.read_labels(path).pixels for path in (panel.label_file.path, tmp_path / "colours.png")
    )
    for axis in (0, 1):
        assert np.array_equal(np.diff(regions, axis=axis) != 0, np.diff(colours, axis=axis) != 0)
    assert len(np.unique(panel.answer.picture.reshape(-1, 4), axis=0)) == 4


def test_a_route_visits_the_objects_and_goes_when_the_mask_changes(user, scene, tmp_path):
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    user.wait()
    panel = ask(user, Task.ROUTE_OBJECTS)
    solve(user)
    centres = [scene.disc_centre, scene.square_centre]
    np.testing.assert_allclose(sorted(panel.layers[0].points.tolist()), centres, atol=1)
    with user.choosing(tmp_path / "route.csv"):
        user.click_button("Export…")
    user.wait()
    exported = np.loadtxt(tmp_path / "route.csv", delimiter=",", skiprows=1)[:, 2:]
    np.testing.assert_allclose(sorted(exported.tolist()), centres, atol=1)
    user.press("Ctrl+Z")
    user.wait()
    assert (panel.layers, panel.summary.isVisible()) == ((), False)


def test_superpixels_that_touch_are_drawn_in_different_colours(user, scene):
    user.open(scene.path)
    panel = ask(user, Task.COLOR_SUPERPIXELS)
    assert not panel.solve_button.isEnabled()
    y, x = np.mgrid[:150, :240]
    bricks = y // 30 * 7 + (x + y // 30 % 2 * 20) // 40
    user.workspace.publish_superpixels(bricks)
    solve(user)
    [layer] = panel.layers
    drawn, touching = layer.colors[layer.labels], gpucore.region_graph(bricks, backend="cpu")
    color_of = {label: tuple(drawn[bricks == label][0]) for label in np.unique(bricks)}
    assert all(color_of[a] != color_of[b] for a, b in zip(touching.tails, touching.heads, strict=True))
    assert panel.summary.text() == "32 regions in 3 colours, the fewest possible."


def test_colouring_an_empty_mask_says_what_to_do(user, scene):
    user.open(scene.path)
    panel = ask(user, Task.COLOR_OBJECTS)
    solve(user)
    assert "no objects yet" in panel.job_bar.error.text()


def test_a_file_is_solved_and_plotted(user, tmp_path):
    panel = solve_route(user, tmp_path / "corners.csv", "x,y\n0,0\n3,4\n0,4\n3,0")
    assert panel.summary.text() == "4 places in a length of 14, the shortest possible."
    assert panel.plot.isVisible()


def test_a_doubtful_number_points_to_the_control_that_settles_it(user, tmp_path):
    panel = solve_route(user, tmp_path / "line.csv", "x;y\n1.234;0\n4;0")
    assert "Say which mark is the decimal one (Decimal)," in panel.job_bar.error.text()
    panel.decimal.setCurrentText("Comma")
    solve(user)
    assert panel.summary.text().startswith("2 places in a length of 2,460,")


def test_places_in_an_old_code_page_keep_their_names(user, tmp_path):
    (tmp_path / "towns.csv").write_bytes("name,x,y\nKöln,0,0\nBonn,3,4\n".encode("cp1252"))
    ask(user, Task.ROUTE_FILE).file.set_path(tmp_path / "towns.csv")
    with user.answering(lambda question: question.accept()):
        solve(user)
    with user.choosing(tmp_path / "route.csv"):
        user.click_button("Export…")
    user.wait()
    assert "Köln" in (tmp_path / "route.csv").read_text("utf-8-sig")
