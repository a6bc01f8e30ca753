from django.urls import include, path

from apps.monitoring.views import metrics
from apps.support.admin import site

urlpatterns = [
    path("admin/", site.urls),
    path("metrics", metrics),
    path("", include("apps.api.urls")),
    path("", include("apps.console.urls")),
]
