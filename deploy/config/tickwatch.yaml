# yaml-language-server: $schema=../../config/schema.json
# The container's config. docs/configuration.md has every key.
listen: 0.0.0.0:9630
external_url: ${TICKWATCH_EXTERNAL_URL:-http://127.0.0.1:9630}
tokens:
  - {token: "${TICKWATCH_INGEST_TOKEN}", scope: ingest}
  - {token: "${TICKWATCH_READ_TOKEN}", scope: read}
  - {token: "${TICKWATCH_ADMIN_TOKEN}", scope: admin}
defaults:
  timezone: UTC
