import pytest

from windag_desktop import masking
from windag_desktop.errors import WindagError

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
        "sk-learn-is-a-library-of-many-models",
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
