"""Pages of the capacity questions, and of saved shapes."""

from django.urls import path

from planner.web.planning import headroom, prices, usage, views, why

urlpatterns = [
    path("snapshots/<int:pk>/plan/", views.plan, name="plan"),
    path("snapshots/<int:pk>/plan/search/", views.search, name="plan-search"),
    path("snapshots/<int:pk>/headroom/", headroom.table, name="headroom"),
    path("snapshots/<int:pk>/shapes/<int:shape>/delete/", headroom.delete_shape, name="shape-delete"),
    path("clusters/<str:name>/why/<path:subject>", why.explain, name="why"),
    path("clusters/<str:name>/usage/", usage.history, name="cluster-usage"),
    path("clusters/<str:name>/prices/", prices.price_list, name="cluster-prices"),
    path("runs/<int:pk>/table.csv", views.as_csv, name="plan-csv"),
]
