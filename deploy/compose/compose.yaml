# sayso on PostgreSQL. ./make-secrets writes the .env that this file reads.
name: sayso

services:
  sayso:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    env_file: .env
    environment:
      DATABASE_URL: postgres://sayso:${POSTGRES_PASSWORD:?run ./make-secrets}@postgres/sayso
      SAYSO_LOG_FORMAT: json
    volumes:
      # The folder, since a mount of one file misses an editor's save.
      - ./config:/etc/sayso:ro
    ports:
      # Plain HTTP, so only for a proxy on this host.
      - 127.0.0.1:8470:8470
    networks: [default, database]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, which the server does not offer while it is still being set up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sayso]
      interval: 5s
      start_period: 1m

networks:
  database:
    internal: true

volumes:
  postgres:
