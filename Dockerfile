FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
# The default build of torch brings gigabytes of CUDA libraries.
RUN pip install torch --index-url https://download.pytorch.org/whl/cpu

# The dependencies come before the source, so that an edit does not fetch them again.
COPY pyproject.toml /src/
RUN python -c "import tomllib; print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | pip install --requirement /dev/stdin
COPY . /src
RUN pip install --no-deps /src && install /src/docker/simulate /usr/local/bin/ && useradd --uid 10001 recloop

# Caches go where any user can write, since the container may be run under any uid.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba OMP_WAIT_POLICY=passive
USER recloop
ENTRYPOINT ["recloop"]
