"""Which S3 failures are transient, and what to tell a person about the others.

No text of botocore's or the server's is repeated but the error's name, because it may quote an access key.
"""

import re

from botocore import exceptions as boto
from urllib3.exceptions import HTTPError

from warcmill.errors import StorageError
from warcmill.storage.store import NotFound

# botocore lets some of urllib3's errors through while a body is read.
FAILURES = (boto.BotoCoreError, boto.ClientError, HTTPError)

_NETWORK = (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, HTTPError)
_NO_CREDENTIALS = (
    boto.NoCredentialsError,
    boto.PartialCredentialsError,
    boto.CredentialRetrievalError,
    boto.ProfileNotFound,
)
_THROTTLED = {"SlowDown", "SlowDownRead", "SlowDownWrite", "Throttling", "TooManyRequests", "RequestLimitExceeded"}
_TRY_AGAIN = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted", "IncompleteBody"}

_BAD_KEYS = "the credentials were refused. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_BAD_REGION = "the bucket is in another region. Name it in AWS_DEFAULT_REGION"
_FULL = "the S3 server is full. Free some space and run the same command again"
_EXPLANATIONS = {
    "NoSuchBucket": "there is no such bucket. Create it, or check its name and the endpoint",
    "InvalidBucketName": "no bucket can have that name. Check its spelling",
    "InvalidAccessKeyId": _BAD_KEYS,
    "SignatureDoesNotMatch": _BAD_KEYS,
    "InvalidToken": _BAD_KEYS,
    "ExpiredToken": "the credentials have expired. Renew them and run the same command again",
    "RequestTimeTooSkewed": "this machine's clock is too far from the server's. Set it right",
    "PermanentRedirect": _BAD_REGION,
    "AuthorizationHeaderMalformed": _BAD_REGION,
    "XMinioStorageFull": _FULL,
    "XMinioAdminBucketQuotaExceeded": _FULL,
    "QuotaExceeded": _FULL,
    "NotImplemented": "the server lacks a part of S3 that is needed. Use one that has conditional writes",
    "NoSuchUpload": "the unfinished upload was removed. Run the same command again",
    "PreconditionFailed": "it was replaced meanwhile. Run the same command again",
}
_RIGHTS = {
    "list_objects_v2": "s3:ListBucket",
    # Without the right to list, AWS also denies that an absent object is absent.
    **dict.fromkeys(("get_object", "head_object"), "s3:GetObject and s3:ListBucket"),
    **dict.fromkeys(("delete_object", "delete_objects"), "s3:DeleteObject"),
    "upload_part_copy": "s3:GetObject and s3:PutObject",
}
_UNAVAILABLE = {"AccessDenied", "NotImplemented", "MethodNotAllowed", "403", "405", "501"}


class Refused(StorageError):
    """The server understood and said no. `code` is its name for the reason."""

    code = ""

    @property
    def is_unavailable(self) -> bool:
        """Whether the server lacks the operation, or the credentials lack the right to it."""
        return self.code in _UNAVAILABLE


def is_denial(error: Exception, *, signed: bool) -> bool:
    """Whether a request failed for who sent it. Some servers call an unsigned request a bad one."""
    if not isinstance(error, boto.ClientError):
        return isinstance(error, boto.NoCredentialsError)
    return not is_transient(error) and _code_and_status(error)[1] in ((401, 403) if signed else (400, 401, 403))


def is_transient(error: Exception) -> bool:
    """Whether the same request may succeed later."""
    if not isinstance(error, boto.ClientError):
        return isinstance(error, _NETWORK)
    code, status = _code_and_status(error)
    return code in _THROTTLED or code in _TRY_AGAIN or status in (408, 429, 500, 502, 503, 504)


def name_of(error: Exception) -> str:
    """The server's code for a failure, or else its class. Neither can hold a secret."""
    return _code_and_status(error)[0] if isinstance(error, boto.ClientError) else type(error).__name__


def explain(error: Exception, action: str, operation: str, url: str, server: str) -> StorageError:
    """The error to show for a request that has failed for good."""
    if not isinstance(error, boto.ClientError):
        return StorageError(f"Cannot {action} {url}: {_explain_no_response(error, server)}.")
    code, status = _code_and_status(error)
    if code in ("NoSuchKey", "404"):
        return NotFound(f"There is no file {url}.")
    if code in _THROTTLED or status == 429:
        return StorageError(f"Cannot {action} {url}: {server} keeps asking us to slow down. Run it again later.")
    if is_transient(error):
        return StorageError(
            f"Cannot {action} {url}: {server} keeps failing ({code}). Run the same command again when it is back."
        )
    unknown = f"the server refused ({code}). Check the location, the endpoint and the bucket's policy"
    denied = f"permission denied. These credentials need {_RIGHTS.get(operation, 's3:PutObject')} there"
    reason = denied if code == "AccessDenied" else _EXPLANATIONS.get(code, unknown)
    refused = Refused(f"Cannot {action} {url}: {reason}.")
    refused.code = code
    return refused


def _explain_no_response(error: Exception, server: str) -> str:
    if isinstance(error, _NO_CREDENTIALS):
        return (
            "no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "name an existing profile in AWS_PROFILE, or give the machine a role"
        )
    if isinstance(error, boto.SSLError):
        return f"there is no trusted TLS connection to {server}. Check the endpoint, or set AWS_CA_BUNDLE"
    if isinstance(error, _NETWORK):
        return f"{server} does not answer. Check the endpoint and the network, and run the same command again"
    return f"the AWS library failed with {type(error).__name__}. Check the AWS_* variables and ~/.aws/config"


def _code_and_status(error: boto.ClientError) -> tuple[str, int]:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = str(error.response.get("Error", {}).get("Code") or status)
    return re.sub(r"[^A-Za-z0-9.]", "", code)[:60], status
