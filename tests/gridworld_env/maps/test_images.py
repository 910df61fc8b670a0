"""Drawings and ROS images, as people make them."""

import re
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.gridworld_env.helpers import ENDS, ROS, rows, write
from tests.worlds import make

CORNERS = {"start": (0, 0), "goal": (39, 59)}


def plan(ink="black", paper="white", dots=False):
    image = Image.new("RGB", (60, 40), paper)
    draw = ImageDraw.Draw(image)
    draw.rectangle((24, 0, 31, 23), ink)
    if dots:
        draw.ellipse((5, 7, 11, 13), (34, 177, 76))
        draw.ellipse((47, 27, 53, 33), (237, 28, 36))
    return image


def read(folder, image, name="a.png", **arguments):
    image.save(folder / name)
    return make(map_file=folder / name, **arguments)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.jpg"])
def test_green_starts_and_red_ends(tmp_path, name):
    marked = read(tmp_path, plan(dots=True), name)
    assert rows(marked) == rows(read(tmp_path, plan(), start=(10, 8), goal=(30, 50)))


@pytest.mark.parametrize(
    ("given", "letters"), [({"start": (0, 0)}, b"#G"), ({"goal": (0, 0)}, b"S#"), (CORNERS, b"##")]
)
def test_a_spot_is_read_only_for_an_end_that_was_not_given(tmp_path, given, letters):
    assert read(tmp_path, plan(dots=True), **given).desc[[10, 30], [8, 50]].tobytes() == letters


@pytest.mark.parametrize("colour", ["red", (150, 20, 20), (34, 177, 76), "orange", (90, 160, 255)])
def test_a_coloured_block_is_a_wall_and_no_spot(tmp_path, colour):
    image = plan()
    ImageDraw.Draw(image).rectangle((36, 10, 55, 29), colour)
    assert (read(tmp_path, image, **CORNERS).desc[10:30, 36:56] == b"#").all()
    for end in CORNERS:
        with pytest.raises(ValueError, match="marks no start or goal"):
            read(tmp_path, image, **{end: CORNERS[end]})


@pytest.mark.parametrize(
    "colours", [("silver", "white"), ((230, 230, 230), "white"), ("black", (90, 90, 90)), ("red", "white")]
)
def test_two_tones_are_wall_and_floor(tmp_path, colours):
    assert rows(read(tmp_path, plan(*colours), **CORNERS)) == rows(read(tmp_path, plan(), **CORNERS))


def test_soft_edges_are_no_third_tone(tmp_path):
    blurred = plan().resize((45, 30), Image.Resampling.BILINEAR)
    assert (read(tmp_path, blurred, **ENDS).desc == b"#").sum() == 6 * 18


def test_a_third_tone_needs_a_threshold(tmp_path):
    image = plan()
    ImageDraw.Draw(image).rectangle((40, 10, 44, 29), "silver")
    with pytest.raises(ValueError, match="may be wall or floor") as refusal:
        read(tmp_path, image, **CORNERS)
    levels = re.search(r"(\d+) for floor, or (\d+) for wall", str(refusal.value)).groups()
    walls = [(read(tmp_path, image, threshold=int(level), **CORNERS).desc == b"#").sum() for level in levels]
    assert walls == [8 * 24, 8 * 24 + 100]


def test_a_shaded_photograph_needs_one_too(tmp_path):
    shaded = Image.fromarray((np.asarray(plan().convert("L")) * np.linspace(0.3, 1, 60)).astype(np.uint8))
    with pytest.raises(ValueError, match="threshold="):
        read(tmp_path, shaded, **CORNERS)
    assert rows(read(tmp_path, shaded, threshold=60, **CORNERS)) == rows(read(tmp_path, plan(), **CORNERS))


def test_16_bits_read_as_8(tmp_path):
    levels = np.array([[65535, 257, 0], [257, 0, 65535]], np.uint16)
    Image.fromarray(levels).save(tmp_path / "a.png")
    png = (tmp_path / "a.png").read_bytes()
    clear_black = b"tRNS\0\0"  # a chunk that makes grey level 0 transparent
    write(tmp_path, "a.png", png[:33] + (2).to_bytes(4) + clear_black + zlib.crc32(clear_black).to_bytes(4) + png[33:])
    Image.fromarray(np.where(levels == 257, 65535, 0).astype(np.uint16)).save(tmp_path / "a.tif", tiffinfo={262: 0})
    for name in ("a.png", "a.tif"):
        assert rows(make(map_file=tmp_path / name, **ENDS)) == ["S#.", "#.G"]


def ros(folder, pixels, keys=ROS, **saving):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / "map.png", **saving)
    return write(folder, "a.yaml", keys)


def test_a_ros_image_is_read_through_its_yaml(tmp_path):
    ros(tmp_path, [[254, 0, 205], [254, 254, 254]])
    write(tmp_path, "other.yaml", "[1, 2")
    image = tmp_path / "map.png"
    assert rows(make(map_file=image, **ENDS)) == ["S##", "..G"]
    assert rows(make(map_file=image, unknown="free", **ENDS)) == ["S#.", "..G"]
    assert rows(make(map_file=image, threshold=128, **ENDS)) == ["S#.", "..G"]
    write(tmp_path, "b.yml", ROS)
    with pytest.raises(ValueError, match=r"a\.yaml and .*b\.yml; pass one"):
        make(map_file=image, **ENDS)


def test_unexplored_space_that_a_saver_has_made_free(tmp_path):
    path = ros(tmp_path, [[254, 0, 205], [254, 254, 254]], ROS.replace("0.196", "0.25"))
    with pytest.warns(UserWarning, match=r"free_thresh 0\.25 makes them floor.* 0\.196"):
        assert rows(make(map_file=path, **ENDS)) == ["S#.", "..G"]


def test_nav2_weighs_colours_and_does_not_rotate(tmp_path):
    white, exif = [255] * 4, Image.Exif()
    exif[0x0112] = 6
    path = ros(tmp_path, [[white, [80, 80, 80, 255], [255, 255, 0, 255]], [white] * 3], exif=exif)
    assert rows(make(map_file=path, **ENDS)) == rows(make(map_file=path, unknown="free", **ENDS)) == ["S#.", "..G"]


@pytest.mark.parametrize("option", [{"unknown": "free"}, {"threshold": 100}])
def test_an_option_for_another_kind_of_map_is_refused(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}="):
        make(**option)


def test_an_image_has_no_letters_to_name(tmp_path):
    with pytest.raises(ValueError, match="no letters, so leave out the name for '%'"):
        read(tmp_path, plan(), tiles={"%": "wall"}, **CORNERS)


@pytest.mark.parametrize("grey", [120, 128, 135])
def test_walls_near_mid_grey_survive_jpeg(tmp_path, grey):
    image = plan((grey,) * 3).rotate(0, translate=(3, 0), fillcolor="white")  # off JPEG's blocks
    assert rows(read(tmp_path, image, "a.jpg", **CORNERS)) == rows(read(tmp_path, image, **CORNERS))


def test_a_thin_grey_line_may_be_a_wall(tmp_path):
    image = plan().resize((240, 160), Image.Resampling.NEAREST)
    ImageDraw.Draw(image).line((200, 0, 200, 159), (160, 160, 160))
    with pytest.raises(ValueError, match=r"160 pixels .* may be wall or floor"):
        read(tmp_path, image, **CORNERS)


@pytest.mark.parametrize("green", [(112, 173, 71), (146, 208, 80), (46, 139, 87), (25, 135, 84)])
def test_other_greens(tmp_path, green):
    image = plan(dots=True)
    ImageDraw.Draw(image).ellipse((5, 7, 11, 13), green)
    assert rows(read(tmp_path, image)) == rows(read(tmp_path, plan(dots=True)))


@pytest.mark.parametrize("boxes", [{(47, 27, 53, 33): (139, 69, 19)}, {(40, 9, 43, 15): "red", (46, 9, 49, 15): "red"}])
def test_brown_or_two_spots_are_no_goal(tmp_path, boxes):
    image = plan()
    for box, colour in boxes.items():
        ImageDraw.Draw(image).rectangle(box, colour)
    with pytest.raises(ValueError, match="marks no start or goal"):
        read(tmp_path, image, start=(0, 0), threshold=128)
