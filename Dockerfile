FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home memory && install -d -o memory -g memory /var/cache/memory-workers
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MEMORY_WORKERS_CACHE_DIR=/var/cache/memory-workers \
    MEMORY_WORKERS_HTTP_HOST=0.0.0.0
USER 10001
WORKDIR /home/memory
EXPOSE 8765
CMD ["memory-workers", "serve"]
