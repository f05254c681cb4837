import subprocess

import pytest

from windag_desktop.errors import WindagError
from windag_desktop.secrets import masking
from windag_desktop.tools.builtin.quoting import bind

PROVIDERS = "sk-test-" + "1a2b3c" * 5


def test_a_providers_key_is_put_back_only_where_it_was():
    masking.learn(PROVIDERS, withheld=True)
    masked = masking.mask(PROVIDERS)
    assert masking.unmask(masked, f"key={PROVIDERS}") == PROVIDERS
    with pytest.raises(WindagError, match="may not copy"):
        masking.unmask(masked)
    with pytest.raises(WindagError, match="not stored"):
        masking.unmask("[key:00000000]")


@pytest.mark.parametrize(
    "text",
    [
        "task-1234567890-abcdefghijklmnop",
        "sk-learn-tutorial-2024-notes.md",
        "postgres://user:password@localhost/db?sslmode=off",
        "https://example.org/?key=value&token=1",
        "hf_hub_download(repository_name_of_the_model)",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert masking.mask(text) == text


@pytest.mark.parametrize(
    "key,around",
    [
        ("AKIA" + "Q7" * 8, "id={}"),
        ("s3cr3t-Passw0rd", "postgres://app:{}@db/app"),
        ("MIIE" * 20 + "\n", "-----BEGIN RSA PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTYifQ.c2lnbmF0dXJl", "Bearer {}"),
    ],
)
def test_keys_are_known_by_their_shape(key, around):
    masked = masking.mask(text := around.format(key))
    assert key not in masked and masking.unmask(masked) == text


@pytest.mark.parametrize(
    "line",
    [
        "SECRET_KEY_BASE=9f8e7d6c5b4a",
        "DB_PASSWORD=correcthorse",
        "AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzzzKEY",
        "CACHE=redis://:Pa55w0rdXyz9@host",
        "export SMTP_PASS='Ab1$xyzQ77kk'",
    ],
)
def test_the_values_in_a_key_file_are_masked(line):
    masking.learn_from_file(line)
    masked = masking.mask(line)
    assert line[-14:-6] not in masked and masking.unmask(masked) == line


def test_an_ordinary_value_is_masked_only_after_its_name():
    masking.learn_from_file("SORT_KEY=createdAt")
    assert masking.mask("rows.sort(createdAt)") == "rows.sort(createdAt)"


def test_a_key_reaches_a_shell_as_it_is():
    masking.learn(key := "Ab1$xyz'Q77 kk")
    line, variables = bind(f'printf %s "{masking.mask(key)}"', {})
    assert subprocess.check_output(["/bin/sh", "-c", line], env=variables, text=True) == key


def test_data_with_a_mask_whose_key_is_gone_is_refused():
    with pytest.raises(WindagError, match="not stored"):
        masking.unmask_data("postgres://app:[key:00000000]@db")
