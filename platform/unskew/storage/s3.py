"""The connections to S3: Arrow's for reading, listing and deleting, and boto3's for writing.

Arrow cannot write on a condition, and cannot be stopped between the attempts at one request. A lease needs both.
Each is imported on first use, since the command line needs the guards before it needs either.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

from unskew.errors import InputError, StorageError, first_line, without_secrets

S3 = "s3://"
CONNECT_SECONDS = 5
REQUEST_SECONDS = 20
READ_ATTEMPTS = 10
WRITE_ATTEMPTS = 7
"""How often one request is tried. With either library, the pauses between the attempts come to about half a minute."""

write_guards: set[Callable[[], None]] = set()
"""Each raises a StorageError if this process may no longer change what it shares with other jobs."""


def require_right_to_write() -> None:
    """Comes before each change to S3, to MLflow and to a sweep's study."""
    for guard in list(write_guards):
        guard()


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix(S3).partition("/")
    return bucket, key


def file_system(bucket: str) -> Any:
    return _file_system(bucket, _endpoint())


def client(bucket: str) -> Any:
    """Gives a boto3 client whose requests pass no guard."""
    return _client(bucket, _endpoint(), guarded=False)


def upload(source: IO[bytes], uri: str) -> None:
    """The file appears whole or not at all. The guards are asked before every attempt at every request."""
    from boto3.s3.transfer import TransferConfig

    bucket, key = bucket_and_key(uri)
    config = TransferConfig(preferred_transfer_client="classic")  # the other kind would pass the guards by
    with client_errors(uri, "write"):
        _client(bucket, _endpoint(), guarded=True).upload_fileobj(source, bucket, key, Config=config)


def outage(action: str, path: object, cause: str) -> StorageError:
    return StorageError(f"cannot {action} {path} ({cause}); once S3 allows it, run the job again")


@contextmanager
def client_errors(uri: str, action: str) -> Iterator[None]:
    """Turns a failure of boto3 into one line."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if error_code(error) == "NoSuchBucket":
            raise InputError(f"cannot {action} {uri}: there is no such bucket") from None
        raise outage(action, uri, first_line(error)) from None


def error_code(error: Exception) -> str | None:
    """The store's name for an error, such as `NoSuchKey`. There is none if the store did not answer."""
    response = getattr(error, "response", None) or {}
    code: str | None = response.get("Error", {}).get("Code")
    return code


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


@cache
def _region(bucket: str, endpoint: str | None) -> str | None:
    """On AWS, the configured region is asked where the bucket is, since a job's buckets need not all lie there."""
    configured = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if endpoint:
        return configured
    from botocore.exceptions import ClientError

    with client_errors(S3 + bucket, "find"):
        try:
            response = _new_client(configured, None).head_bucket(Bucket=bucket)
        except ClientError as error:  # a refusal names the region too
            response = error.response
    region: str | None = response["ResponseMetadata"].get("HTTPHeaders", {}).get("x-amz-bucket-region")
    return region or configured


@cache
def _file_system(bucket: str, endpoint: str | None) -> Any:
    """Both libraries take the credentials from the usual AWS variables, files and roles."""
    from pyarrow import fs

    return fs.S3FileSystem(
        region=_region(bucket, endpoint),
        endpoint_override=endpoint,
        connect_timeout=CONNECT_SECONDS,
        request_timeout=REQUEST_SECONDS,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(READ_ATTEMPTS),
    )


@cache
def _client(bucket: str, endpoint: str | None, *, guarded: bool) -> Any:
    made = _new_client(_region(bucket, endpoint), endpoint)
    if guarded:
        made.meta.events.register("before-send.s3", _before_request)
    return made


def _before_request(event_name: str, **_: Any) -> None:
    """A job that may not write may still give up an upload, whose parts would otherwise stay in the bucket."""
    if not event_name.endswith("AbortMultipartUpload"):
        require_right_to_write()


def _new_client(region: str | None, endpoint: str | None) -> Any:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=REQUEST_SECONDS,
        retries={"mode": "legacy", "total_max_attempts": WRITE_ATTEMPTS},  # the standard mode gives up within seconds
        request_checksum_calculation="when_required",  # many other stores refuse AWS's newer checksums
    )
    try:
        session = boto3.Session(region_name=region)
        if not session.get_credentials():  # Arrow, too, then sends its requests unsigned
            config = config.merge(Config(signature_version=UNSIGNED))
        return session.client("s3", endpoint_url=endpoint, config=config)
    except (BotoCoreError, ValueError) as error:
        raise StorageError(without_secrets(f"the AWS_* settings do not work: {first_line(error)}")) from None
