<title>@yield('title')</title>@php(usleep((int) request('wait')))@yield('body')
