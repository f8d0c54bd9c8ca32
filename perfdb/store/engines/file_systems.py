"""Whether a path is on a network file system, where SQLite's write-ahead log would corrupt a shared database."""

import os
import re
from pathlib import Path

_NETWORK = re.compile(
    r"nfs\d?|lustre|gpfs|beegfs|panfs|wekafs|ceph|cifs|smb\w*|afs|9p|virtiofs|dvs|pvfs2|gfs2|ocfs2|glusterfs|fuse\..+"
)
_MOUNTS = Path("/proc/self/mounts")


def network_file_system(path: Path) -> str | None:
    """Its kind, such as `nfs4`. $PERFDB_NETWORK_FS names one where the mount table cannot tell."""
    if named := os.environ.get("PERFDB_NETWORK_FS"):
        return named
    try:
        return kind_in(_MOUNTS.read_text(errors="replace"), Path(os.path.realpath(path)))
    except OSError:
        return None


def kind_in(mount_table: str, path: Path) -> str | None:
    """The deepest mount that holds the path decides, and of equal ones the latest."""
    deepest, kind = "", ""
    for line in mount_table.splitlines():
        if len(fields := line.split()) >= 3:
            point = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), fields[1]).rstrip("/") + "/"
            if str(path).startswith(point) and len(point) >= len(deepest):
                deepest, kind = point, fields[2]
    return kind if _NETWORK.fullmatch(kind) else None
