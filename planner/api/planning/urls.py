"""REST routes of the capacity questions, saved shapes and headroom."""

from django.urls import path

from planner.api.planning import prices, questions, shapes, usage
from planner.questions import every_question

urlpatterns = [
    path("api/v1/clusters/<str:name>/shapes/", shapes.ShapeList.as_view(), name="api-shapes"),
    path("api/v1/clusters/<str:name>/shapes/<int:pk>/", shapes.ShapeDetail.as_view(), name="api-shape"),
    path("api/v1/clusters/<str:name>/usage/", usage.UsageOverTime.as_view(), name="api-usage"),
    path("api/v1/clusters/<str:name>/prices/", prices.Prices.as_view(), name="api-prices"),
    path("api/v1/snapshots/<int:pk>/headroom/", shapes.HeadroomList.as_view(), name="api-headroom"),
]
for name, question in every_question().items():
    urlpatterns += [
        path(
            f"api/v1/snapshots/<int:pk>/questions/{name}/",
            questions.snapshot_view(name, question),
            name=f"api-question-{name}",
        ),
        path(
            f"api/v1/clusters/<str:name>/questions/{name}/",
            questions.cluster_view(name, question),
            name=f"api-cluster-question-{name}",
        ),
    ]
