import pytest

from gpucore import InputError
from gpucore.io import read_class_names, read_prompts


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "no\r\n \r\ntraffic  light \r\n"),
        ("obj.names", "no\rtraffic\N{NO-BREAK SPACE}light"),
        ("DATA.YAML", "names: [no, traffic\N{NO-BREAK SPACE}light]"),
        ("data.yml", "names:\n  1: traffic light\n  0: no"),
    ],
)
def test_names_read_alike_however_they_were_typed(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_class_names(tmp_path / name) == {0: "no", 1: "traffic light"}


@pytest.mark.parametrize("text", ["", "- cat", "nc: 2", "names: cat"])
def test_a_description_without_classes_says_so(tmp_path, text):
    (tmp_path / "data.yaml").write_text(text)
    with pytest.raises(InputError, match="no list of classes called names"):
        read_class_names(tmp_path / "data.yaml")


def test_a_lists_classes_are_numbered_image_by_image_as_single_exports_would_be(tmp_path):
    (tmp_path / "list.csv").write_text(
        "image,x0,y0,x1,y1,label\na.png,1,1,9,9,zebra\na.png,2,2,8,8,cat\nb.png,1,1,9,9,ant\n"
    )
    assert list(read_prompts(tmp_path / "list.csv").classes.values()) == ["cat", "zebra", "ant"]
