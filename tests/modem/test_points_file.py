import numpy as np
import pytest

import neuralphy
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, read_points, write_points

POINTS = [[0.5, -1.25], [-0.5, 1.0], [2.0, 0.0], [0.0, -0.125]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25\n-0.5,1\n2,0\n0,-0.125",
        "\ufeffI,Q\r\n0.5,-1.25\r\n-0.5,1\r\n2,0\r\n0,-0.125\r\n",
        "My 4 points, v2\n\nI, Q\n0.5, -1.25\n,\n-0.5, 1,\n\n2, 0\n0, \u22120.125\n",
        "Punkte;\nI;Q\n0,5;-1,25\n-0,5;1\n2;0\n0;-1,25E-01\n;\n",
        '"I","Q"\n"0,5","-1,25"\n"-0,5","1"\n"2","0"\n"0","-0,125"',
        "0,5\t-1,25\n-0,5\t1\n2\t0\n0\t-0,125",
        "# I Q\n 5e-1  -1.25\n-0.5 1 # second\n# a remark\n2 0\n0 -0.125",
        "0,5 -1,25\n-0,5 1\n2 0\n0 -0,125",
        "point\n(0.5-1.25j)\n(-0.5+1j)\n(2+0j)\n-0.125j",
        "0.5 - 1.25i\n-0.5 + 1i\n2\n0 - 0.125i",
        "0,5-1,25i;\n-0,5+1i;\n2+0i;\n0-0,125i;",
        "Run,2\nname,I,Q,remark\na,0.5,-1.25,ok\nb,-0.5,1\nc,2,0,\nd,0,-0.125,last",
        ",0,1\n0,0.5,-1.25\n1,-0.5,1\n2,2,0\n3,0,-0.125",
        "Q,I\n-1.25,0.5\n1,-0.5\n0,2\n-0.125,0",
        ",I,Q\n0,0.5,-1.25\n1,-0.5,1\n2,2,0\n3,0,-0.125",
        "Bits,I,Q\n11,0,-0.125\n00,0.5,-1.25\n10,2,0\n01,-0.5,1",
        ",I,Q\n,0.5,-1.25\n,-0.5,1\n,2,0\n,0,-0.125",
        "label,I,Q\n-,[V],[V]\n1,-0.5,1\n0,0.5,-1.25\n2,2,0\n3,0,-0.125",
        "Index,Bits,I,Q\n1,11,0,-0.125\n2,00,0.5,-1.25\n3,10,2,0\n4,01,-0.5,1",
        "No.,Imaginary part,Real part\n1,-1.25,0.5\n2,1,-0.5\n3,0,2\n4,-0.125,0",
        "0,1\n0.5,-1.25\n-0.5,1.0\n2.0,0.0\n0.0,-0.125",
    ],
)
def test_points_as_people_save_them(tmp_path, text):
    path = tmp_path / "points.CSV"
    path.write_text(text, encoding="utf-8")
    assert neuralphy.load(path).points.tolist() == POINTS


def test_a_first_point_of_zero_and_one_is_no_header(tmp_path):
    (tmp_path / "p.csv").write_text("0,1\n0.7,0.7\n1,0\n0.7,-0.7\n0,-1\n")
    assert read_points(tmp_path / "p.csv").m == 5


def test_whole_numbers_between_commas_are_two_columns(tmp_path):
    (tmp_path / "p.csv").write_text("1,1\n-1,1\n1,-1\n-1,-1\n")
    assert read_points(tmp_path / "p.csv").points.tolist() == [[1, 1], [-1, 1], [1, -1], [-1, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("I,Q\n1,2\n3,oops\n", "line 3: 'oops' is not a number"),
        ("1.2.3,4\n1,2\n3,4\n", "line 1: '1.2.3' is not a number"),
        ("1.5,2\n3\n4,5\n", "line 2 is short"),
        ("I,Q\nn/a,2\n3,4\n5,6\n", "line 2: 'n/a' is not a number"),
        ("#DIV/0!,2\n3,4\n5,6\n", "line 1: '#DIV/0!' is not a number"),
        ("1,(2.5)\n3,(4.5)\n", "line 1: '.2.5.' is not a number"),
        ("nan,2\n3,4\n", "point 0 is NaN"),
        ("1,2\n1,2\n", "duplicates"),
        ("1,234;2\n3;4\n", "may mark decimals or thousands"),
        ("label,I,Q\n0,1,2\n0,3,4\n", "each of 0 to 1 once"),
        ("radius,phase (deg)\n1,0\n1,180\n", "'phase .deg.' is polar"),
        ("\x01\x02\x03", "not text"),
    ],
)
def test_a_bad_points_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=f"p.csv: .*{message}"):
        read_points(tmp_path / "p.csv")


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.npy"])
@pytest.mark.parametrize("n", [1, 2, 7])
def test_points_round_trip_without_loss(tmp_path, name, n):
    modem = Constellation(np.random.default_rng(n).normal(size=(16, n)))
    write_points(modem, tmp_path / name)
    assert (read_points(tmp_path / name).points == modem.points).all()
    with pytest.raises(InputError, match="--force"):
        write_points(modem, tmp_path / name)


def test_a_pickled_array_is_not_loaded(tmp_path):
    np.save(tmp_path / "p.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match=r"not a readable \.npy"):
        read_points(tmp_path / "p.npy")
