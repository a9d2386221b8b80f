# An image for conf/spark/kubernetes.conf. NOT RUN: it has been neither built nor tried on a cluster.
#   docker build --file conf/docker/Dockerfile --tag IMAGE .
# Spark's own Python images have Python 3.10, and Equitok needs 3.11. So this adds Spark to a Python image instead.
ARG SPARK_VERSION=4.0.2
FROM apache/spark:${SPARK_VERSION}-scala2.13-java17-ubuntu AS spark

FROM python:3.12-bookworm AS build
ARG SPARK_VERSION
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY conf conf
COPY lib lib
COPY native native
# The driver and the executors take pyspark from /opt/spark, so pip's copy only decides which versions fit it.
RUN python -m venv /opt/equitok \
    && /opt/equitok/bin/pip install --no-cache-dir . "pyspark==${SPARK_VERSION}" \
    && /opt/equitok/bin/pip uninstall --yes pyspark

FROM python:3.12-slim-bookworm
# Spark's entry point runs under tini, and uses nss_wrapper for a user id that has no name.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libnss-wrapper openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 185 --create-home spark
COPY --from=spark --chown=spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
COPY --from=build /opt/equitok /opt/equitok
COPY jobs /opt/equitok/jobs
ENV SPARK_HOME=/opt/spark PATH=/opt/equitok/bin:$PATH
WORKDIR /opt/spark/work-dir
USER spark
ENTRYPOINT ["/opt/entrypoint.sh"]
