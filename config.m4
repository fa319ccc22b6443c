dnl For phpize, and so for PIE. Cargo does the build: this checks what it needs, and writes a Makefile that calls it.

PHP_ARG_ENABLE([phasync],
  [whether to enable phasync],
  [AS_HELP_STRING([--enable-phasync], [Build the phasync extension])],
  [yes])

AC_ARG_VAR([CARGO], [Rust's build tool])
AC_ARG_VAR([LIBCLANG_PATH], [the folder that has libclang.so])

dnl Absolute, since cargo runs from the source folder, and sudo has another PATH.
PHP_CONFIG=$(realpath -s "$(command -v "$PHP_CONFIG")")
AC_PATH_PROG([CARGO], [cargo], [cargo], [$PATH:$HOME/.cargo/bin])

dnl Scripts are run through it by name, since PIE unpacks a zip, which has no run bits.
AC_CHECK_PROG([phasync_has_bash], [bash], [yes])
AS_IF([test -z "$phasync_has_bash"], [AC_MSG_ERROR([The build needs bash. On Alpine: apk add bash])])

AC_MSG_CHECKING([for what phasync needs])
AS_IF([phasync_lack=$(PHP_CONFIG=$PHP_CONFIG CARGO=$CARGO LIBCLANG_PATH=$LIBCLANG_PATH bash "$abs_srcdir/packaging/check" 2>&1)],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([$phasync_lack])])

AC_SUBST([PHP_CONFIG])
AC_CONFIG_FILES([Makefile:packaging/Makefile.in])
