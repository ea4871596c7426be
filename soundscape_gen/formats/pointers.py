"""The small files that Git LFS and git-annex leave in place of content that wasn't fetched."""

_POINTERS = {
    "version https://git-lfs.": "a Git LFS pointer stands in its place; fetch the file with `git lfs pull`",
    "/annex/objects/": "a git-annex pointer stands in its place; fetch the file with `git annex get`",
}
HEAD_BYTES = max(map(len, _POINTERS))


def pointer_problem(head: bytes | str) -> str | None:
    """The cause and the way out, if a file that starts like this is a pointer."""
    for start, problem in _POINTERS.items():
        if head[: len(start)] == (start if isinstance(head, str) else start.encode()):
            return problem
    return None
