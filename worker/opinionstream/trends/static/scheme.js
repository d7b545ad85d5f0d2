// Runs before the first paint, so that a chosen scheme does not flash.
if (localStorage.scheme) document.documentElement.dataset.scheme = localStorage.scheme;
