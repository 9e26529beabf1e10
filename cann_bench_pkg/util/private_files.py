"""Recognizes, by name, the files that belong to a developer's working copy and to no package."""

import re

VERSION_CONTROL_PATTERN = re.compile(
    r"\.git(ignore|attributes|modules|keep|-credentials)?|\.hg(ignore|tags|sub|substate)?"
    r"|\.(bzr|cvs)ignore|\.(svn|bzr|jj|repo)|CVS|_darcs"
)
DOTENV_PATTERN = re.compile(r"\.env(rc)?([._-].*)?|.*\.env", re.DOTALL)
BACKUP_PATTERN = re.compile(r".*(~|\.(bak|orig|rej|sw[nop]))|#.*#|\.#.*", re.DOTALL)


def is_private_name(name: str) -> bool:
    patterns = (VERSION_CONTROL_PATTERN, DOTENV_PATTERN, BACKUP_PATTERN)
    return any(pattern.fullmatch(name) for pattern in patterns)
