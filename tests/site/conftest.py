from support.web import leave_django_as_found, module_web, web  # noqa: F401
