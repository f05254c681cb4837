"""What the keys of well-known services look like, in a plan or in an error's text."""

import re

_PREFIX = (
    r"(?:sk|pk|rk|xox[a-z]|xai|glpat|tvly)-|(?:sk|gh[opsur]|github_pat|hf|ntn|gsk)_|AKIA|AIza|eyJ"
)
# A digit or a capital tells a key from a name such as hf_cache_folder_of_models. Stars count,
# because a provider that refuses a key repeats it with only its middle starred out.
KEY_SHAPE = re.compile(rf"\b(?:{_PREFIX})(?=[\w.*-]{{0,200}}[0-9A-Z*])[\w.*-]{{15,}}[\w*-]")
