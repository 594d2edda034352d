import os

from strain_torch.setup import environment, installation


def test_a_changed_header_changes_the_installation(tmp_path):
    header = tmp_path / "include/ATen/cpu/vec/vec.h"
    header.parent.mkdir(parents=True)
    header.write_text("// a bug")
    before = installation.state_of_headers(tmp_path)
    assert installation.state_of_headers(tmp_path) == before
    header.write_text("// a fix")
    os.utime(header, (1, 1))
    assert installation.state_of_headers(tmp_path) != before


def test_the_newer_cpp_runtime_is_preloaded(tmp_path, monkeypatch):
    def library(folder, version):
        folder.mkdir(exist_ok=True)
        (folder / f"libstdc++.so.6.0.{version}").touch()
        (folder / "libstdc++.so.6").symlink_to(f"libstdc++.so.6.0.{version}")
        return str(folder / "libstdc++.so.6")

    systems, own = library(tmp_path / "usr", 9), library(tmp_path / "lib", 34)
    monkeypatch.setattr(environment.sys, "base_prefix", str(tmp_path))
    monkeypatch.setattr(environment, "_runtime_library", lambda name: systems)
    assert environment._newest_cpp_runtime() == own
