import gzip
import re

import numpy as np
import pytest

import gpucore
from tests import shared_data

SYMMETRIC = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]
ASYMMETRIC = [[0, 1.5, 2], [3, 0, 4], [5, 6, 0]]
TRIANGLE = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]  # between (0, 0), (3, 0) and (0, 4)


@pytest.fixture
def read(tmp_path):
    def read(text, name="places.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return gpucore.io.read_cities(tmp_path / name, **options)

    return read


def tsplib(count, rule, body, layout="FUNCTION"):
    head = (
        f"NAME: t\nTYPE : TSP\nDIMENSION: {count}\nEDGE_WEIGHT_TYPE: {rule}\nEDGE_WEIGHT_FORMAT: {layout}\n"
    )
    return f"{head}{'EDGE_WEIGHT' if rule == 'EXPLICIT' else 'NODE_COORD'}_SECTION\n{body}\nEOF\n"


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "9 1 2 3 1 9\n4 5 2 4 9 6 3 5 6 9"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_every_explicit_layout(read, layout, numbers):
    assert read(tsplib(4, "EXPLICIT", numbers, layout)).distances.tolist() == SYMMETRIC


@pytest.mark.parametrize(
    ("rule", "point", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),  # A half rounds up.
        ("CEIL_2D", "1 1", 2),
        ("MAN_2D", "3 -4", 7),
        ("MAX_3D", "3 4 -9", 9),
        ("EUC_3D", "2 3 6", 7),
        ("ATT", "30 40", 16),
        ("GEO", "0.30 0", 56),  # half a degree
    ],
)
def test_every_distance_rule(read, rule, point, distance):
    origin = " ".join("0" for _ in point.split())
    assert read(tsplib(2, rule, f"1 {origin}\n2 {point}")).distances.tolist() == [
        [0, distance],
        [distance, 0],
    ]


@pytest.mark.parametrize(("name", "length"), [("att48", 10628), ("berlin52", 7542), ("ulysses22", 7013)])
def test_published_tours_have_their_published_lengths(name, length):
    listed = shared_data.require(f"tsplib/tsp/{name}.opt.tour").read_text().partition("TOUR_SECTION")[2]
    order = np.array(listed.partition("-1")[0].split(), int) - 1
    distances = gpucore.io.read_cities(shared_data.require(f"tsplib/tsp/{name}.tsp")).distances
    assert distances[order, np.roll(order, -1)].sum() == length


def test_a_gzipped_file_from_windows(read):
    text = tsplib(3, "EUC_2D", "1 0 0\n2 3 0\n3 0 4").replace("\n", "\r\n")
    assert read(gzip.compress(text.encode("utf-8-sig")), "t.tsp.gz").distances.tolist() == TRIANGLE


@pytest.mark.parametrize(
    ("text", "distances", "names"),
    [
        ("0,1.5,2\n3,0,4\n5,6,0", ASYMMETRIC, [1, 2, 3]),
        (";X;Y;Z\nX;;1,5;2\nY;3;;4\nZ;5;6;\n;;;", ASYMMETRIC, ["X", "Y", "Z"]),
        ("Miles, 2024\n\nfrom,c,a,b\na,2,-,1.5\nb,4,3,-\nc,-,5,6", ASYMMETRIC, ["a", "b", "c"]),
        ("a,b,c\n0,1.5,2\n3,0,4\n5,6,0", ASYMMETRIC, ["a", "b", "c"]),
        ("a\t0\t1.5\t2\nb\t3\t0\t4\nc\t5\t6\t0", ASYMMETRIC, ["a", "b", "c"]),
        (",0,1,2\n0,0,1.5,2\n1,3,0,4\n2,5,6,0", ASYMMETRIC, ["0", "1", "2"]),
        ("0\n1,0\n2,4,0\n3,5,6,0", SYMMETRIC, [1, 2, 3, 4]),
        (",a,b,c,d\na\nb,1\nc,2,4\nd,3,5,6", SYMMETRIC, ["a", "b", "c", "d"]),
        ("0,1,2,3\n,0,4,5\n,,0,6\n,,,0", SYMMETRIC, [1, 2, 3, 4]),
        (",3,4\n3,,5\n4,5,", TRIANGLE, [1, 2, 3]),
        ("0.0,3,4\n3,0,5\n4,5,0.00E+00", TRIANGLE, [1, 2, 3]),
        ("0,inf\n2,0", [[0, np.inf], [2, 0]], [1, 2]),
        ("c,b,a,,note\n2,1.5,0,a,far\n4,0,3,b,\n0,6,5,c,\n6,7.5,8,Total,", ASYMMETRIC, ["a", "b", "c"]),
        ("id,x,y\na,0,0\nb,3,0\nc,0,4\nTotal,3,4", TRIANGLE, ["a", "b", "c"]),
        (",0,1\n0,0.0,0.0\n1,3.0,0.0\n5,0.0,4.0", TRIANGLE, ["0", "1", "5"]),  # pandas
        (",0,1,2\n0,0,0,1\n1,3,0,1\n2,0,4,1", TRIANGLE, ["0", "1", "2"]),
        ("0,1\n0.0,0.0\n3.0,0.0\n0.0,4.0", TRIANGLE, [1, 2, 3]),
        ("0,1,2\n0,3,4\n3,0,5\n4,5,0", TRIANGLE, ["0", "1", "2"]),
        ("x,y\n0,1\n3,1\n0,5", TRIANGLE, [1, 2, 3]),
        ("# x y\n0.0e+00 0.0e+00\n3.0e+00 0.0e+00\n0.0e+00 4.0e+00", TRIANGLE, [1, 2, 3]),  # NumPy
        ('"","V1","V2","V3"\n"1",0,3,4\n"2",3,0,5\n"3",4,5,0', TRIANGLE, ["1", "2", "3"]),  # R
        ("0 0\n3 0\n0 4", TRIANGLE, [1, 2, 3]),
        ("No.,east,north\n7,0,0\n8,3,0\n9,0,4", TRIANGLE, ["7", "8", "9"]),
        ("1,0\n2,0\n3,0", [[0, 1, 2], [1, 0, 1], [2, 1, 0]], [1, 2, 3]),
        ("x,y,z\n1,0,5\n2,0,5\n3,0,5", [[0, 1, 2], [1, 0, 1], [2, 1, 0]], [1, 2, 3]),
        ("7,0,0\nb,3,0\nc,0,4", TRIANGLE, ["7", "b", "c"]),
        (
            'Width,640\nHeight,480\nid,"X\n(µm)",Y\na,0,0\nid,"X\n(µm)",Y\nb,3,0\nc,0,4',
            TRIANGLE,
            ["a", "b", "c"],
        ),
        ("0,0,0\n0,3,0\n0,0,4", TRIANGLE, [1, 2, 3]),
        ("a,0,0\nb,3,0\nc,0,4", TRIANGLE, ["a", "b", "c"]),
        (
            "# stage\nArea,Stage Y (µm),Stage X (µm),Well\n9,0,0,A1\n8,0,3,A2\n7,4,0,B1",
            TRIANGLE,
            ["A1", "A2", "B1"],
        ),
        ("label,centroid-0,centroid-1\n4,0,0\n6,0,3\n9,4,0", TRIANGLE, ["4", "6", "9"]),
        (" ,Area,X,Y\n1,50,0,0\n2,60,3,0\n3,70,0,4", TRIANGLE, ["1", "2", "3"]),
        ("x,y\n0,0\n3,0", [[0, 3], [3, 0]], [1, 2]),
    ],
)
def test_tables_as_people_save_them(read, text, distances, names):
    cities = read(text)
    assert (cities.distances.tolist(), cities.names) == (distances, names)


def test_latitude_and_longitude_give_kilometres(read):
    assert read("lat,lon\n0,10\n90,0").distances[0, 1] == pytest.approx(10_007.6, abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y\n0,0\n1,oops", "line 3: the coordinate 'oops' is not a number"),
        ("x,y\n0,oops\n1,1\n2,2", "line 2: the coordinate 'oops' is not a number"),
        ("x,y\n0,0\n1,", "line 3: the coordinate is missing"),
        ("0,1\n3,1\n0,5", "line 1 could be a point, or the numbers that pandas gives"),
        ("x,y\n0,0\n1,inf", "must be finite"),
        ("x;y\n1.234;0\n2;0", "decimal="),
        ("min x,max x,y\n0,1,2\n3,4,5", "name the same axis"),
        ("from,to,miles\n1,2,5\n2,3,6\n1,3,7\n3,4,1", "head the columns x and y"),
        ("10,0,0\n25,3,0\n31,0,4\n40,1,1", "head the columns x and y"),
        ("1,0,0\n2,3,0\n3,0,4\n4,1,1", "could be x, or could number the points"),
        ("3,0,0\n1,3,0\n2,0,4\n4,1,1", "could be x, or could number the points"),
        ("a,1,0,0\nb,2,3,0\nc,3,0,4\nd,4,1,1", "could be x, or could number the points"),
        ("1,0,0,9\n2,3,0,9\n3,0,4,9", "head the columns x and y"),
        ("east,north,up\n1,0,0\n2,3,0\n3,0,4\n4,1,1", "head the columns x and y"),
        ("x,y\n0,0\n#N/A,\n1,1", "line 3: the coordinate '#N/A' is not a number"),
        ("#N/A,#N/A\n0,0\n1,1", "line 1: the coordinate '#N/A' is not a number"),
        ("0,oops\n0,0\n1,1\n2,2", "line 1: the coordinate 'oops' is not a number"),
        ("name,x,y\nЩи,0,0".encode("cp1251"), "line 2: this is not UTF-8 text"),
        ("0,1,\n1,0,2\n3,2,0", "line 1: the distance to city 3 is missing"),
        (",a,b,c,d\na,0,1,2,3\nb,1,0,4,5\nc,2,4,0,6", "a row and a column for each city"),
        (",1,2\n1,,5\n2,5,", "could be the cities' numbers"),
        (tsplib(4, "EXPLICIT", "1 2 3", "UPPER_ROW"), "need 6 numbers"),
        (tsplib(2, "EUC_2D", "1 0 0\n2 0 1,5"), "line 8"),
        (tsplib(2, "XRAY1", "1 0 0\n2 0 1"), "EDGE_WEIGHT_TYPE XRAY1"),
        (tsplib(2, "EUC_2D", "1 0 0\n2 0 1\nFIXED_EDGES_SECTION\n1 2\n-1"), "FIXED_EDGES_SECTION"),
        (tsplib(2, "EUC_2D", "").replace("TSP", "CVRP"), "TYPE CVRP"),
        (tsplib(10**9, "EUC_2D", ""), "the most supported"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused(read, text, message):
    with pytest.raises(gpucore.InputError, match=re.escape(message)):
        read(text)


def test_a_time_series_is_refused_and_label_zero_can_be_visited(tmp_path):
    labels = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    gpucore.io.write_image(tmp_path / "film.tif", gpucore.io.Image(labels, "TYX", (0.5, 0.5), "µm"))
    with pytest.raises(gpucore.InputError, match="time series"):
        gpucore.io.read_cities(tmp_path / "film.tif")
    gpucore.io.write_labels(tmp_path / "frame.png", labels[0])
    assert gpucore.io.read_cities(tmp_path / "frame.png", include_zero=True).names == [0, 1, 2, 3]


def test_a_masks_pieces_are_objects_and_voxels_have_their_size(tmp_path):
    mask = np.zeros((3, 4, 6), np.uint8)
    mask[0, 0, :3] = mask[2, 3, 1] = 255
    gpucore.io.write_image(tmp_path / "mask.tif", gpucore.io.Image(mask, "ZYX", (2.0, 1.0, 1.0), "µm"))
    cities = gpucore.io.read_cities(tmp_path / "mask.tif")
    assert cities.points.tolist() == [[1, 0, 0], [1, 3, 2]]
    assert cities.distances[0, 1] == pytest.approx(5)


@pytest.mark.parametrize(
    "text",
    [
        tsplib(4, "EXPLICIT", "1 2 3\n4 5 6", "UPPER_ROW"),
        tsplib(3, "GEO", "1 10.5 20\n2 -3 4e1\n3 0 0"),
        'name;x;y\n"A";1,5;2\nB;3;4\nC;0;1.000,5\n',
        ",a,b,c\na,0,3,4\nb,3,0,5\nc,4,5,0\n",
        "place\tlat\tlon\nA\t50.1\t8\nB\t-3\t100\n",
    ],
)
def test_fuzzed_files_give_a_message_or_a_square_of_distances(read, text):
    random = np.random.default_rng(0)
    pieces = ["", "\n", " ", ",", ";", '"', "-", ":", "e", "0", "9" * 25, "1e999", "nan", "EOF", "é"]
    for _ in range(300):
        damaged = list(text)
        for place in random.integers(len(text), size=random.integers(1, 4)):
            damaged[place] = pieces[random.integers(len(pieces))]
        try:
            cities = read("".join(damaged))
        except gpucore.InputError:
            continue
        assert cities.distances.shape == (len(cities.names),) * 2
        assert not np.isnan(cities.distances).any()
