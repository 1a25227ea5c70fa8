# An image that predicts at full speed from its first call, and never writes to its own files.
# Put your model beside the project's pyproject.toml as model.maxent. Then, from that folder:
#     docker build -f examples/Dockerfile -t predictor .
#     echo "I am not happy" | docker run -i --read-only predictor
FROM python:3.11-slim

# Compile for any processor of this architecture, since the image may run on another than it was built on.
ENV NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/kernels

RUN --mount=target=/source,rw \
    pip install --no-cache-dir -r /source/requirements-predict.txt numba \
    && pip install --no-cache-dir --no-deps /source
COPY --chmod=444 model.maxent /opt/model.maxent
RUN python -c "import maxent_nlp; maxent_nlp.load('/opt/model.maxent').warm_up()"

USER nobody
ENTRYPOINT ["maxent-nlp", "predict", "/opt/model.maxent"]
