@extends('layout')
@section('title', config('app.name'))
@section('body')<p>{{ $controller }} {{ $visitor->name }} {{ $shared }} {{ request('user') }}</p>@endsection
