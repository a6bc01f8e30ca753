"""Signing in and out, and setting a password. There is no open sign-up."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.urls import path

from apps.accounts import passwords
from apps.accounts.models import User
from apps.accounts.throttle import RateLimited, check_reset_rate, check_sign_in_rate
from apps.console.forms import show_refusal
from apps.console.views import ConsoleView, OpenView
from zapcore.errors import Invalid
from zapcore.runtime.background import background
from zapcore.runtime.db import borrowed_connection


def _password(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=help_text)


class EmailForm(forms.Form):
    email = forms.EmailField(
        max_length=254, widget=forms.EmailInput({"autocomplete": "username", "autofocus": True})
    )


class SignInForm(EmailForm):
    password = _password("Password", "current-password")


class NewPasswordForm(forms.Form):
    password = _password("New password", "new-password", "At least 8 characters, and not common.")
    again = _password("The same again", "new-password")

    def __init__(self, data: Any = None, user: User | None = None) -> None:
        super().__init__(data)
        self.user = user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password, self.user or User(email=self.cleaned_data.get("email", "")))
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class WelcomeForm(NewPasswordForm, EmailForm):
    """The email address comes first."""


class ChangePasswordForm(NewPasswordForm):
    current = _password("Current password", "current-password")
    field_order = ["current"]

    def clean_current(self) -> None:
        assert self.user is not None
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("This is not your password.")


class SignIn(OpenView):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("sign_in", form=SignInForm(), is_new=not User.objects.exists())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = SignInForm(request.POST)
        if form.is_valid():
            try:
                check_sign_in_rate(request, form.cleaned_data["email"])
            except RateLimited as refusal:
                show_refusal(form, refusal)
                return self.render("sign_in", 429, form=form)
            if user := auth.authenticate(request, **form.cleaned_data):
                auth.login(request, user)
                return self.go(self.local(request.GET.get("next", "")))
            form.add_error(None, "The email address or the password is wrong.")
        return self.render("sign_in", 400, form=form)


class SignOut(OpenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        auth.logout(request)
        return self.done("You have signed out.", "sign_in")


class Welcome(OpenView):
    def get(self, request: HttpRequest, token: str) -> HttpResponse:
        passwords.find_unclaimed(token)
        return self.render("welcome", form=WelcomeForm())

    def post(self, request: HttpRequest, token: str) -> HttpResponse:
        passwords.find_unclaimed(token)
        form = WelcomeForm(request.POST)
        if form.is_valid():
            email, password = form.cleaned_data["email"], form.cleaned_data["password"]
            try:
                user = passwords.claim_member(token=token, email=email, password=password)
            except Invalid as refusal:
                show_refusal(form, refusal)
            else:
                auth.login(request, user)
                return self.done("Welcome to zapcore.", "overview")
        return self.render("welcome", 400, form=form)


class Forgot(OpenView):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("forgot", form=EmailForm(), mails=bool(settings.ZAPCORE_SMTP_URL))

    def post(self, request: HttpRequest) -> HttpResponse:
        email = self.checked(EmailForm(request.POST)).cleaned_data["email"]
        if not settings.ZAPCORE_SMTP_URL:
            return self.get(request)
        check_reset_rate(email)
        # Apart from the request, whose duration would tell whether the address is known.
        background.spawn(_mail_reset_link, email)
        return self.done("If that address is a user's, a link is on its way.", "sign_in")


def _mail_reset_link(email: str) -> None:
    with borrowed_connection():
        passwords.mail_reset_link(email=email)


class Reset(OpenView):
    def get(self, request: HttpRequest, user_id: int, token: str) -> HttpResponse:
        user = passwords.find_resetting(user_id, token)
        return self.render("reset", form=NewPasswordForm(user=user))

    def post(self, request: HttpRequest, user_id: int, token: str) -> HttpResponse:
        user = passwords.find_resetting(user_id, token)
        form = NewPasswordForm(request.POST, user)
        if not form.is_valid():
            return self.render("reset", 400, form=form)
        passwords.set_password(user=user, password=form.cleaned_data["password"])
        auth.login(request, user)
        return self.done("Your password is set.", "overview")


class ChangePassword(ConsoleView):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("password", form=ChangePasswordForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        user = request.user
        assert isinstance(user, User)
        check_sign_in_rate(request, user.email)
        form = ChangePasswordForm(request.POST, user)
        if not form.is_valid():
            return self.render("password", 400, form=form)
        passwords.set_password(user=user, password=form.cleaned_data["password"])
        auth.update_session_auth_hash(request, user)
        return self.done("Your password is changed, and other sessions are ended.", "overview")


urlpatterns = [
    path("sign-in", SignIn.as_view(), name="sign_in"),
    path("sign-out", SignOut.as_view(), name="sign_out"),
    path("welcome/<str:token>", Welcome.as_view(), name="welcome"),
    path("forgot", Forgot.as_view(), name="forgot"),
    path("reset/<int:user_id>/<str:token>", Reset.as_view(), name="reset"),
    path("password", ChangePassword.as_view(), name="password"),
]
