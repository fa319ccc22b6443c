<h1>{{ session('user', 'Nobody') }}</h1><p>{{ session('said') }}</p>
@foreach ($notes as $note)<li>{{ $note->text }}</li>@endforeach
<form>@csrf</form>
