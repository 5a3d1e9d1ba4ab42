import shutil

from unskew.data.text import built_in


def test_the_hash_follows_the_content_of_every_list_and_not_its_place(tmp_path, monkeypatch):
    shipped = built_in.word_lists_hash()
    for name in ("WORD_LISTS", "GROUP_LISTS", "PROMPT_SETS"):
        folder = getattr(built_in, name)
        monkeypatch.setattr(built_in, name, shutil.copytree(folder, tmp_path / folder.name))
    uncached_hash = built_in.word_lists_hash.__wrapped__
    assert uncached_hash() == shipped

    files = list(tmp_path.glob("*/*.yaml"))
    hashes = {shipped}
    for file in files:
        file.write_text(file.read_text() + "more: [words]\n")
        hashes.add(uncached_hash())
    assert len(hashes) == len(files) + 1 > 2
