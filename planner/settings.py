"""Django's and Celery's settings, read from the environment. docs/operating.md lists the variables."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from planner import __version__
from planner.server import datadir
from planner.server import environment as env

MIB = 1024 * 1024

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates/, static/ and the reader's role inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = datadir.data_dir()

DEBUG = env.flag("STOWPLAN_DEBUG")
SECRET_KEY = env.secret("STOWPLAN_SECRET_KEY") or datadir.secret_key(DATA_DIR)
# A key that was set from a file may have ended in a line break.
SECRET_KEY_FALLBACKS = [key + end for key in env.items("STOWPLAN_OLD_SECRET_KEYS") for end in ("", "\n")]
if SECRET_KEY.startswith("$") and (DATA_DIR / datadir.KEY_FILE).exists():
    SECRET_KEY_FALLBACKS.append(datadir.secret_key(DATA_DIR))  # what Stowplan 0.1 encrypted with in its place

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_ace",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "template_partials",
    "planner.accounts",
    "planner.jobs",
    "planner.inventory",
    "planner.scenarios",
    "planner.live",
    "planner.fleets",
    "planner.demo",
    "planner.server",
    "planner.web",
]

MIDDLEWARE = [
    "planner.server.health.health_middleware",
    "planner.server.logs.request_log_middleware",
    "planner.server.hosts.host_middleware",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "planner.server.limits.request_limits_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "planner.server.slashes.SlashMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "planner.accounts.proxy.proxy_sign_in_middleware",
    "django_htmx.middleware.HtmxMiddleware",
    # Before the CSRF check, which would read a stranger's whole upload.
    "planner.accounts.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "planner.web.unreadable.UnreadableMiddleware",
]

ROOT_URLCONF = "planner.urls"
WSGI_APPLICATION = "planner.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

# Static files are served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Database

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.database("DATABASE_URL")
    or {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "stowplan.sqlite3"}
}
DATABASES["default"].update(CONN_MAX_AGE=300, CONN_HEALTH_CHECKS=True)
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    datadir.keep_private(Path(DATABASES["default"]["NAME"]))
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Addresses and transport security

PUBLIC_URL = env.origin("STOWPLAN_URL")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.hosts("STOWPLAN_ALLOWED_HOSTS")]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(PUBLIC_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^metrics$"]  # Prometheus scrapes pods directly
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# Access

ROLES = ("viewer", "planner", "admin")
AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"
SESSION_COOKIE_NAME = "stowplan_session"  # cookies ignore ports, and localhost has other Django sites
TRUSTED_PROXIES = env.networks("STOWPLAN_TRUSTED_PROXIES")
PROXY_USER_HEADER = env.text("STOWPLAN_PROXY_USER_HEADER")
PROXY_USER_ROLE = env.choice("STOWPLAN_PROXY_USER_ROLE", "viewer", ROLES)
OIDC_ISSUER = env.text("STOWPLAN_OIDC_ISSUER")
OIDC_CLIENT_ID = env.text("STOWPLAN_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("STOWPLAN_OIDC_CLIENT_SECRET")
OIDC_SCOPES = env.text("STOWPLAN_OIDC_SCOPES").replace(",", " ").split()
OIDC_GROUPS_CLAIM = env.text("STOWPLAN_OIDC_GROUPS_CLAIM", "groups")
OIDC_GROUPS = {role: env.items(f"STOWPLAN_OIDC_{role.upper()}_GROUPS") for role in ROLES}
OIDC_TRUST_DAYS = env.number("STOWPLAN_OIDC_TRUST_DAYS", 30)
if OIDC_ISSUER or OIDC_CLIENT_ID:
    if not OIDC_ISSUER.startswith(("https://", "http://localhost:", "http://127.0.0.1:")):
        raise env.BadSetting("STOWPLAN_OIDC_ISSUER", "the provider's https:// address")
    if not OIDC_CLIENT_ID:
        raise env.BadSetting("STOWPLAN_OIDC_CLIENT_ID", "set beside STOWPLAN_OIDC_ISSUER")
    if not any(OIDC_GROUPS.values()):  # some providers sign in anyone on earth
        raise env.BadSetting("STOWPLAN_OIDC_VIEWER_GROUPS, or the planners' or admins',", "set; * is everyone")

# The folder of kubeconfigs that the operator mounts. Only these may run exec plugins or refer to files.
KUBECONFIG_DIR = env.text("STOWPLAN_KUBECONFIG_DIR")

# Limits

MAX_UPLOAD_BYTES = env.number("STOWPLAN_MAX_UPLOAD_MIB", 2048) * MIB
DATA_UPLOAD_MAX_MEMORY_SIZE = env.number("STOWPLAN_MAX_BODY_MIB", 32) * MIB
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
FILE_UPLOAD_HANDLERS = ["planner.server.uploads.OneFileHandler"]
REQUESTS_PER_SECOND = env.number("STOWPLAN_REQUESTS_PER_SECOND", 200)
JOB_TIME_LIMIT = env.number("STOWPLAN_JOB_SECONDS", 900, least=0)
JOB_MEMORY_LIMIT = env.number("STOWPLAN_JOB_MEMORY_MIB", 8192) * MIB
JOB_LEASE = env.number("STOWPLAN_JOB_LEASE_SECONDS", 30, kind=float)
WEB_PROCESSES = env.number("STOWPLAN_WEB_PROCESSES", 2)

# REST

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "planner.accounts.rest.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["planner.accounts.rest.HasRole"],
    "DEFAULT_THROTTLE_CLASSES": ["planner.accounts.rest.RequestRate"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["planner.api.parsers.JSONParser", "rest_framework.parsers.MultiPartParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "planner.api.common.Pagination",
    "DEFAULT_SCHEMA_CLASS": "planner.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "planner.api.common.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Stowplan",
    "DESCRIPTION": "Import clusters, draft workloads and learn whether they fit.",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    # Choices stay inline, so that two fields called "state" or "role" need no invented names.
    "POSTPROCESSING_HOOKS": [],
}

# Jobs

REDIS_URL = env.redis_url("REDIS_URL")
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # the sweeper sends again
CELERY_TASK_TIME_LIMIT = JOB_TIME_LIMIT + 30  # for native code that starves the job's own watchdog
CELERY_WORKER_MAX_MEMORY_PER_CHILD = JOB_MEMORY_LIMIT * 3 // 4 // 1024
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 60
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BEAT_SCHEDULER = "planner.jobs.beat:BeatScheduler"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
CACHES: dict[str, dict[str, Any]] = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5}
    # A busy worker must not hold a job that an idle one could take. Late acknowledgement would see to that too, but
    # one that fails while Redis is away stops the worker for good.
    CELERY_WORKER_DISABLE_PREFETCH = True
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
    CACHES["shared"] = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "OPTIONS": {"socket_connect_timeout": 0.5, "socket_timeout": 0.5},
    }
else:
    QUEUE_DIR = DATA_DIR / "queue"
    QUEUE_DIR.mkdir(mode=0o700, exist_ok=True)
    CELERY_BROKER_TRANSPORT = "planner.jobs.transport:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(QUEUE_DIR),
        "data_folder_out": str(QUEUE_DIR),
        "polling_interval": 0.025,
    }
    # Each queue has one worker here, and with a prefetch limit this transport idles for seconds between jobs.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0

# Logs

LOG_FORMAT = env.choice("STOWPLAN_LOG_FORMAT", "text", ("text", "json"))
LOG_LEVEL = env.choice("STOWPLAN_LOG_LEVEL", "warning", ("debug", "info", "warn", "warning", "error", "critical"))
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "planner.server.logs.JsonFormatter"},
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s", "datefmt": "%H:%M:%S"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "planner": {"level": LOG_LEVEL.upper()},
    },
}
