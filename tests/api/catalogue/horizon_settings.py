"""The local settings that .ci/checks/clients gives to Horizon."""

import os
from importlib.resources import files

from openstack_dashboard.defaults import DEFAULT_POLICY_FILES, POLICY_FILES

ALLOWED_HOSTS = ["127.0.0.1"]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
AVAILABLE_THEMES = [("default", "Default", "themes/default")]
COMPRESS_OFFLINE = True

OPENSTACK_KEYSTONE_URL = os.environ.get("OS_AUTH_URL", "")
# Only hotseat has an `admin` endpoint.
OPENSTACK_ENDPOINT_TYPE = "adminURL"
SECONDARY_ENDPOINT_TYPE = "publicURL"
OPENSTACK_KEYSTONE_ENDPOINT_TYPE = "public"

OPENSTACK_HEAT_STACK = {"enable_user_pass": False}
POLICY_FILES["orchestration"] = str(files("heat_dashboard") / "conf/heat_policy.yaml")
DEFAULT_POLICY_FILES["orchestration"] = str(
    files("heat_dashboard") / "conf/default_policies/heat.yaml"
)
