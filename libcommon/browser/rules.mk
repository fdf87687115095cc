# A page is one file, so its JavaScript modules are joined into one script. That takes each import
# to be on one line, and no two modules to have a top-level name in common.
SHARED_MODULES := $(sort $(wildcard libcommon/browser/*.js))
JOIN_MODULES = mkdir -p $(@D) && sed -e '/^import /d' -e 's/^export //' $^ >$@

BROWSER_MODULES := $(wildcard libcommon/browser/*.js cmd/*/browser/*.js)

.PHONY: lint-js
lint: lint-js

# Only Debian's own build of Node.js looks for Debian's modules without being told.
lint-js:
	@tsc --allowJs --checkJs --noEmit --strict --target es2022 --moduleResolution node \
		--typeRoots libcommon/browser --lib es2022,dom,dom.iterable $(BROWSER_MODULES)
	@NODE_PATH=/usr/share/nodejs eslint --no-eslintrc -c libcommon/browser/eslintrc.json \
		--format unix --max-warnings 0 $(BROWSER_MODULES)
