"""No file that a batch or an export writes tells who the patient is, even if the input's path does."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpucore
from kerf.batch import run_batch
from kerf.cli import main
from kerf.pipeline import read_batch_output
from tests.batch.scenes import draw
from tests.document.dataset.annotator import OpenImage, block, opened
from tests.io.images.scans import SECRETS, ball, dataset, save, write_series


def assert_tells_nothing(folder):
    for path in Path(folder).rglob("*"):
        text = str(path).encode() + (path.read_bytes() if path.is_file() else b"")
        assert not [secret for secret in SECRETS if secret.lower().encode() in text.lower()], path


def scan_with_prior(folder):
    write_series(Path(folder), ball())
    gpucore.io.write_labels(f"{folder}-prior.nii.gz", ball() > 1100, like=gpucore.read_image(folder))


def batch(source="scans", **options):
    return run_batch(source, "out", backend="cpu", workers=1, **options)


@pytest.mark.parametrize("name", ["QUIXOTE_ALONSO", "alonsoQuixote/ct", "mrn-771204/2020/ct"])
def test_a_patient_s_folder_gets_a_code_that_lasts_and_leads_back(name):
    scan_with_prior(f"scans/{name}")
    Path(f"scans/{name}-letter.pdf").write_bytes(b"%PDF")
    first = batch(kinds=["mask", "table", "surfaces"])
    assert [row.status for row in first.rows] == ["done", "skipped"]
    assert_tells_nothing("out")
    scan = Path("scans", name).resolve()
    assert first.renamed == {first.rows[0].image: scan}
    assert [one.image for one in read_batch_output(Path("out"))] == [scan]
    again = batch(kinds=["mask", "table", "surfaces"])
    assert (again.kept, again.rows) == (1, first.rows)


def test_a_failure_s_note_names_no_patient_either():
    write_series(Path("scans/Quixote/ct"), ball())
    Path("scans/Quixote/ct-prior.nii.gz").write_bytes(b"damaged")
    assert "ct-prior.nii.gz" in batch("scans/Quixote").failed[0].note
    assert_tells_nothing("out")


def test_files_that_are_passed_over_name_no_patient():
    draw("scans/a.png")
    Path("scans/a.txt").write_text("0 0.3 0.5 0.5 0.8")
    for place, file in enumerate(write_series(Path("scans"), ball())):
        file.rename(f"scans/Quixote {place}.dcm")
    write_series(Path("scans/MRN771204"), ball(), PatientName="Patient^A")
    save(dataset(ball()[0], SOPClassUID="1.2.840.10008.5.1.4.1.1.481.3"), Path("scans/other/Alonso.dcm"))
    assert batch().made == 1
    assert_tells_nothing("out")


@pytest.mark.parametrize("kind", ["coco", "labelme", "yolo"])
def test_a_data_set_s_export_names_no_patient(kind):
    save(dataset(np.zeros((40, 60), np.uint16)), Path("set/Quixote.dcm"))
    OpenImage(data_set := opened("set")).add(block(5, 5, 20, 20), "lesion")
    assert data_set.export(Path("out"), kind).images == 1
    assert_tells_nothing("out")


def test_annotations_of_a_single_picture_name_no_patient_and_still_find_it(capsys):
    scan = save(dataset(ball()[6]), Path("scans/Quixote/MRN771204.dcm"))
    Path("list.csv").write_text(f"image,x0,y0,x1,y1\n{scan},4,2,24,22\n")
    assert batch("list.csv", kinds=["coco", "labelme", "yolo-dataset"]).made == 1
    assert batch("list.csv", kinds=["coco", "labelme", "yolo"]).kept == 1
    for kind in ("coco", "labelme"):
        assert main(["segment", str(scan), "--box", "4,2,24,22", "--as", kind, "-o", f"out/{kind}.json"]) == 0
    assert_tells_nothing("out")
    [image] = gpucore.io.read_prompts("out/labelme.json").images
    assert image.path.samefile(scan)
    assert json.loads(Path("out/coco.json").read_text())["images"][0]["file_name"].endswith(".dcm")
    main(["batch", "list.csv", "-o", "out", "--workers", "1"])
    assert f".dcm is {scan.resolve()}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "named", "other"),
    [("Müller^Ann", "muller_a", "annotations"), ("Wu^Li", "LiWu", "lists"), ("王^伟", "王伟CT", "CT")],
)
def test_a_name_is_found_in_any_spelling_and_not_inside_other_words(name, named, other):
    tags = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": name}
    patient = gpucore.io.patient_of(save(dataset(np.ones((4, 4), np.uint16), **tags), Path("a.dcm")))
    assert (patient.is_named_in(named), patient.is_named_in(other)) == (True, False)


@pytest.mark.parametrize(
    ("tag", "value", "folder"),
    [
        ("PatientName", "Müller^Jürgen", "Mueller_Juergen"),
        ("PatientName", "MUELLER^JUERGEN", "Müller"),
        ("PatientName", "Sørensen^Łukasz", "Sorensen"),
        ("PatientName", "Garcia-Lopez^Maria", "Garcia_CT"),
        ("PatientName", "de la Cruz^Ana", "delacruz"),
        ("PatientName", "Doe^Jane", "JDoe"),
        ("PatientName", "Doe^Jane", "DOEJ"),
        ("PatientID", "00771204", "771204"),
        ("PatientID", "4857773456", "patient-4857773456"),
        ("PatientBirthDate", "19700314", "14.03.1970"),
        ("PatientBirthDate", "19700314", "03-14-1970"),
    ],
)
def test_a_folder_gets_a_code_however_people_type_the_patient(tag, value, folder):
    tags = {"SpecificCharacterSet": "ISO_IR 192", tag: value}
    scan = save(dataset(np.ones((4, 4), np.uint16), **tags), Path(folder, "a.dcm"))
    way = gpucore.io.without_patient(f"{folder}/a.dcm", scan)
    assert folder not in way
    assert gpucore.io.without_patient(way, scan) == way
    assert gpucore.io.original_path(way).samefile(scan)


def test_further_fields_of_a_coco_image_name_no_patient():
    save(dataset(ball()[6]), Path("Quixote/a.dcm"))
    entry = {"id": 1, "file_name": "Quixote/a.dcm", "path": "/data/Quixote/a.dcm", "site": "north"}
    box = {"id": 1, "image_id": 1, "bbox": [4, 2, 20, 20]}
    Path("set.json").write_text(json.dumps({"images": [entry], "annotations": [box], "categories": None}))
    assert batch("set.json", kinds=["coco"]).made == 1
    assert opened("set.json").export(Path("out"), "coco").images == 1
    assert_tells_nothing("out")
    for name in ("annotations.json", "coco.json"):
        assert json.loads(Path("out", name).read_text())["images"][0]["site"] == "north"
