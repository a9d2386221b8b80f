"""Translates S3 settings, from Hadoop and from the environment, into the arguments of pyarrow's S3FileSystem."""

import os
import re
from collections.abc import Mapping
from typing import Any

S3_SCHEMES = ("s3", "s3a", "s3n")
DEFAULT_ENDPOINT = "s3.amazonaws.com"
"""Spark 3.5 puts this into Hadoop's settings where the user has named no endpoint."""

_ARGUMENTS = {
    "endpoint": "endpoint_override",
    "endpoint.region": "region",
    "access.key": "access_key",
    "secret.key": "secret_key",
    "session.token": "session_token",
}
# These change what is stored, or who is asking, in ways that pyarrow cannot follow.
_HADOOP_ONLY = re.compile(
    r"encryption\.algorithm|server-side-encryption-algorithm|assumed\.role\.arn|proxy\.host|acl\.default|accesspoint\.arn"
    r"|create\.storage\.class|delegation\.token\.binding|security\.credential\.provider\.path|custom\.signers"
    r"|requester\.pays\.enabled|cse\.enabled|enableServerSideEncryption"
)
# Hadoop's credential providers that find what the AWS SDK's default chain, or pyarrow's arguments, also give.
_USUAL_PROVIDER = re.compile(
    r".*\.(Simple|Temporary|Anonymous|Default|EnvironmentVariable|Profile|InstanceProfile|IAMInstance|(EC2)?Container"
    r"|WebIdentityToken(File)?)(AWS)?CredentialsProvider(Chain|Wrapper)?"
)
_PROVIDERS = "aws.credentials.provider"
_KEYSTORE = "hadoop.security.credential.provider.path"

HADOOP_KEYS = "|".join(
    [_HADOOP_ONLY.pattern, *_ARGUMENTS, _PROVIDERS, _KEYSTORE, "connection.ssl.enabled", "path.style.access"]
)
"""A pattern for the ends of the names of all Hadoop settings that this module reads."""


def aws_endpoint() -> str | None:
    """Returns the URL of the S3 server that the environment names, or None for AWS itself."""
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None


def aws_region() -> str | None:
    """Returns the region that the environment names, if any."""
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or None


def _of_bucket(settings: Mapping[str, str], bucket: str) -> dict[str, str]:
    """Hadoop's S3 settings without their prefix. The bucket's own settings override the general ones."""
    prefixes = ("fs.s3.", "fs.s3a.", f"fs.s3a.bucket.{bucket}.")
    return {
        key.removeprefix(prefix): value.strip()
        for prefix in prefixes
        for key, value in settings.items()
        if key.startswith(prefix)
    }


def needs_hadoop(settings: Mapping[str, str], bucket: str) -> bool:
    """Whether Hadoop's settings, named as in `fs.s3a.endpoint`, ask for something that only its connector can do."""
    own = _of_bucket(settings, bucket)
    providers = filter(None, re.split(r"[\s,]+", own.get(_PROVIDERS, "")))
    return (
        any(_HADOOP_ONLY.fullmatch(name) and value.lower() not in ("", "false") for name, value in own.items())
        or not all(map(_USUAL_PROVIDER.fullmatch, providers))
        or bool(settings.get(_KEYSTORE) and not own.get("access.key"))
    )


def arrow_options(settings: Mapping[str, str], bucket: str) -> dict[str, Any]:
    """Returns the endpoint, region and keys that Hadoop's settings give, or else the environment.

    Executors get them with their tasks, just as Spark hands them to Hadoop on every executor.
    """
    own = _of_bucket(settings, bucket)
    if own.get("endpoint") == DEFAULT_ENDPOINT:
        del own["endpoint"]
    options: dict[str, Any] = {argument: own.get(name) for name, argument in _ARGUMENTS.items()}
    if not options["access_key"]:
        for argument, variable in (("access_key", "ACCESS_KEY_ID"), ("secret_key", "SECRET_ACCESS_KEY")):
            options[argument] = os.environ.get(f"AWS_{variable}")
        options["session_token"] = os.environ.get("AWS_SESSION_TOKEN")
    if re.fullmatch(r"[\w.]+\.AnonymousAWSCredentialsProvider", own.get(_PROVIDERS, "")):
        options |= {"anonymous": True, "access_key": None, "secret_key": None, "session_token": None}
    endpoint = options["endpoint_override"] = options["endpoint_override"] or aws_endpoint()
    named_region = re.search(r"[.-]([a-z]{2}(?:-[a-z]+)+-\d)\.(?:vpce\.)?amazonaws\.com", endpoint or "")
    options["region"] = options["region"] or (named_region[1] if named_region else aws_region())
    options["scheme"] = "http" if own.get("connection.ssl.enabled", "").lower() == "false" else None
    # By default Hadoop puts the bucket into the host's name, unless the host is an IP address.
    is_named = endpoint and endpoint != aws_endpoint() and re.match(r"(https?://)?(?!localhost|http)[a-z]", endpoint)
    options["force_virtual_addressing"] = bool(is_named) and own.get("path.style.access", "").lower() != "true"
    return {argument: value for argument, value in options.items() if value}
