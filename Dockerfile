# phasync on the official PHP image. See docs/deploying.md.
ARG PHP=8.4

FROM rust:1-slim-trixie AS rust

FROM php:${PHP}-cli-trixie AS build
RUN apt-get update && apt-get install -y --no-install-recommends libclang-dev
# The extension keeps mysqli's state apart only if it is built with mysqli's headers.
RUN docker-php-ext-install mysqli
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
COPY . /src
RUN make -C /src install INSTALL_ROOT=/out

FROM php:${PHP}-cli-trixie
COPY --from=build /out/usr/local /usr/local
# Workers need pcntl. With no php.ini, PHP would show errors in replies.
RUN docker-php-ext-install pcntl \
    && printf '%s\n' extension=phasync.so display_errors=Off log_errors=On \
        'include_path=".:/usr/local/lib/php:/usr/local/share/php"' >"$PHP_INI_DIR/conf.d/phasync.ini" \
    && php --ri phasync
USER www-data
WORKDIR /app
EXPOSE 8080
CMD ["phasync", "serve", "/usr/local/share/phasync/examples/hello.php", "--listen", ":8080"]
